<!-- One bus serves as the session's and as the accessibility bus. It can start the accessibility
     registry and nothing else, so no portal, keyring or indexer comes up behind a program. -->
<busconfig>
  <type>accessibility</type>
  <listen>unix:runtime=yes</listen>
  <auth>EXTERNAL</auth>
  <servicedir>/usr/share/dbus-1/accessibility-services</servicedir>
  <policy context="default">
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
    <allow own="*"/>
  </policy>
  <limit name="max_replies_per_connection">50000</limit>
  <limit name="max_match_rules_per_connection">50000</limit>
</busconfig>
