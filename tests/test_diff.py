from harness_rpc.wire.diff import differences, flatten


def test_an_empty_list_differs_from_an_empty_dict_and_from_nothing():
    first, second = (dict(flatten(each, "")) for each in ({"a": [], "b": {}}, {"a": {}}))
    assert list(differences(first, second)) == [(".a", "[]", "{}"), (".b", "{}", "absent")]


def test_addresses_of_a_local_app_differ_by_their_path_and_not_by_their_port():
    first = {"same": "http://127.0.0.1:4001/a", "path": "http://127.0.0.1:4001/a", "far": "h:1"}
    second = {"same": "http://127.0.0.1:52/a", "path": "http://127.0.0.1:52/b", "far": "h:2"}
    assert [path for path, _, _ in differences(first, second)] == ["path", "far"]
