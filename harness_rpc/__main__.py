from harness_rpc.cli import main

main()
