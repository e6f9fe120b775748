# Plays a served game through the stubs that protoc generates for Ruby:
#
#   mkdir stubs && protoc -Iproto --ruby_out=stubs --grpc_out=stubs \
#       --plugin=protoc-gen-grpc="$(which grpc_ruby_plugin)" proto/harness_rpc/v1/*.proto
#   ruby -Istubs examples/ruby/play.rb 127.0.0.1:8765
require "harness_rpc/v1/worker_services_pb"

V1 = HarnessRpc::V1
worker = V1::WorkerService::Stub.new(ARGV.fetch(0), :this_channel_is_insecure)

episode = worker.reset(V1::ResetRequest.new(task: "play", seed: 0)).episode
header = episode.observation.header
as_agent = { metadata: { "authorization" => "Bearer #{episode.agent_token}" } }

tick = lambda do |game|
  request = V1::TickRequest.new(
    episode_id: header.episode_id, step: header.step, command: { game: game }, images: {}
  )
  reply = worker.tick(request, **as_agent)
  header = reply.observation.header
  reply.reasons.each { |reason| puts "rejected by #{reason.check}: #{reason.message}" }
  File.binwrite("screen.png", reply.observation.images[0].png)
end

tick.call({ dx: 5000 })
tick.call({ keys: ["w"], dx: 4 }) while header.ending == :ENDING_UNSPECIFIED

claim = worker.claim_outcome(V1::ClaimOutcomeRequest.new(episode_id: header.episode_id))
outcome = worker.outcome(V1::OutcomeRequest.new(token: claim.token))
puts "success #{outcome.success} after #{outcome.steps} steps"
