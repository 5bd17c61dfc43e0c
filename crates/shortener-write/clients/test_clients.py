"""Tests the compatible APIs with YOURLS's and Kutt's published clients from PyPI. `run` starts the server."""

import os
import unittest

import pyourls3
import requests
import yourls
from kutt import kutt

BASE_URL = os.environ["BASE_URL"]
KEY = os.environ["KEY"]


def destination(short_url: str) -> str:
    return requests.get(short_url, allow_redirects=False, timeout=10).headers["location"]


class Clients(unittest.TestCase):
    def test_yourls(self) -> None:
        client = yourls.YOURLSClient(f"{BASE_URL}/yourls-api.php", signature=KEY)
        before = client.db_stats().total_links

        made = client.shorten("https://example.com/y", keyword="yourls", title="Año")

        self.assertEqual(destination(made.shorturl), "https://example.com/y")
        self.assertEqual(client.expand(made.shorturl), "https://example.com/y")
        self.assertEqual(client.url_stats("yourls").title, "Año")
        [last], totals = client.stats("last", limit=1)
        self.assertEqual((last.shorturl, last.date, totals.total_links), (made.shorturl, made.date, before + 1))
        self.assertRaises(yourls.YOURLSNoLoopError, client.shorten, made.shorturl)
        self.assertRaises(yourls.YOURLSNoURLError, client.shorten, "")
        self.assertRaises(yourls.YOURLSHTTPError, client.shorten, "https://example.com/z", keyword="yourls")

    def test_pyourls3(self) -> None:
        client = pyourls3.Yourls(BASE_URL, key=KEY)
        before = client.stats()["total_links"]

        short_url = client.shorten("https://example.com/p")["shorturl"]

        self.assertEqual(destination(short_url), "https://example.com/p")
        self.assertEqual(client.expand(short_url), "https://example.com/p")
        self.assertEqual(client.url_stats(short_url)["clicks"], 0)
        self.assertEqual(client.stats()["total_links"], before + 1)
        self.assertRaises(pyourls3.exceptions.Pyourls3APIError, client.expand, "missing")
        self.assertRaises(pyourls3.exceptions.Pyourls3APIError, pyourls3.Yourls, BASE_URL, key="wrong")

    def test_kutt(self) -> None:
        # Without `host_url`, the client would call the public service.
        local = {"host_url": f"{BASE_URL}/api/v2/links"}

        made = kutt.submit(KEY, "https://example.com/k", description="PyPI", customurl="pypi", **local)

        self.assertEqual((made["code"], destination(made["data"]["link"])), (201, "https://example.com/k"))
        link_id = made["data"]["id"]
        edited = kutt.update(KEY, link_id, "https://example.com/edited", "pypi", expire_in="3 days", **local)["data"]
        self.assertEqual((edited["target"], edited["description"]), ("https://example.com/edited", "PyPI"))
        self.assertEqual(kutt.links(KEY, limit=1, **local)["data"]["data"], [edited])
        self.assertEqual([kutt.delete(KEY, link_id, **local)["code"] for _ in range(2)], [200, 404])
