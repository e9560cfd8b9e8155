import tempfile
from pathlib import Path

import pytest
from receivers import OpenSearch, bulk_documents
from saved import rows, save
from support import CLI, WEEK, output_of, run


@pytest.mark.long
def test_a_real_opensearch_takes_a_week_once_and_can_add_it_up(tmp_path):
    documents = dict(bulk_documents(output_of(CLI, "export", "--from", WEEK, "--print", "bulk")))
    energy = sum(document.get("CrossjackEnergyWattHours", 0) for document in documents.values())
    with tempfile.TemporaryDirectory() as place, OpenSearch(Path(place)) as search:
        for options in (["--from", WEEK], ["--again", "all"]):
            options += ["--since", "2000-01-01"]
            text = output_of(CLI, "export", "--data", tmp_path / "data", "--bulk-url", search.url, *options)
            assert f"Sent {len(documents):,} records" in text
        search.ask("/crossjack-jobs/_refresh")
        sums = {"energy": {"sum": {"field": "CrossjackEnergyWattHours"}}, "last": {"max": {"field": "CompletionDate"}}}
        answer = search.ask("/crossjack-jobs/_search", {"size": 0, "track_total_hits": True, "aggs": sums})
    assert answer["hits"]["total"]["value"] == len(documents)
    assert answer["aggregations"]["energy"]["value"] == pytest.approx(energy)
    assert answer["aggregations"]["last"]["value"] == 1000 * max(each["CompletionDate"] for each in documents.values())


@pytest.mark.long
def test_jobs_wait_for_a_real_opensearch_that_is_full_or_closed_and_can_be_mended_there(tmp_path):
    with tempfile.TemporaryDirectory() as place, OpenSearch(Path(place)) as search:

        def export(*options):
            options = "--since", "2000-01-01", *options
            return run(CLI, "export", "--data", tmp_path / "data", "--bulk-url", search.url, *options)

        def limit_shards(most):
            search.ask("/_cluster/settings", {"persistent": {"cluster.max_shards_per_node": most}}, "PUT")

        def names():
            search.ask("/crossjack-jobs/_refresh")
            return [hit["_source"]["Owner"] for hit in search.ask("/crossjack-jobs/_search")["hits"]["hits"]]

        limit_shards(1)
        result = export("--from", save(tmp_path / "jobs", rows(1)))
        assert "1 will be sent later" in result.stdout and "Validation Failed" in result.stderr
        limit_shards(1000)
        assert export().stdout.startswith("Sent 1 record")
        search.ask("/crossjack-jobs/_close", method="POST")
        result = export("--from", save(tmp_path / "jobs", rows(2)))
        assert "1 will be sent later" in result.stdout and "closed" in result.stderr
        search.ask("/crossjack-jobs/_open", method="POST")
        assert export().stdout.startswith("Sent 1 record")
        right = names()
        search.ask("/crossjack-jobs/_update_by_query", {"script": "ctx._source.Owner = 'wrong'"})
        assert names() == ["wrong", "wrong"]
        assert export("--again", "all").stdout.startswith("Sent 2 records")
        assert names() == right
