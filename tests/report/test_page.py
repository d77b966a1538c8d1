import base64
from xml.etree import ElementTree

import askfill
from askfill.data.synthetic import random_walk

ROWS = ["<img src=x>", "</td><b>", "$a_b$", "_under", "\u85ac\u7269", "a&amp;b", "{{ 7 }}", "007"]
HEADER = "<i>who</i>"
# By their middles, since the browser's font may be wider than Matplotlib's.
CUT_LABELS = """labels => labels.filter(label => {
    const own = label.getBoundingClientRect(), plot = label.closest("svg").getBoundingClientRect();
    const x = own.x + own.width / 2, y = own.y + own.height / 2;
    return x < plot.left || x > plot.right || y < plot.top || y > plot.bottom;
}).map(label => label.textContent)"""


def test_the_page_in_a_browser(browser, tmp_path):
    log = random_walk(8, 12, bins=6, drift=0.5, link=None, noise=0.02, observed=0.25).log
    log = log.assign(row=[ROWS[k] for k in log["row"]]).rename(columns={"row": HEADER})
    data = askfill.read(log, row=HEADER)
    options = {"effort": "quick", "threads": 1}
    evaluation = askfill.evaluate(data, held_out=0.3, **options)
    simulation = askfill.simulate(data, seeds=2, rounds=1, draws=3, **options)
    askfill.report.write_report(tmp_path / "r.html", evaluation=evaluation, simulation=simulation)

    page, requests, messages = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto((tmp_path / "r.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert not messages
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    assert evaluation.sentence in page.inner_text(".answers")
    assert simulation.sentence in page.inner_text(".answers")
    picks = askfill.fit(data, **options).ask(10)["row"].tolist()
    assert page.locator("#picks tr > :first-child").all_inner_texts() == [HEADER, *picks]
    assert not page.locator("b, i, script").count()

    pictures = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.src])")
    assert [width > 0 for width, _ in pictures] == [True] * 10
    heat_map = ElementTree.fromstring(base64.b64decode(pictures[0][1].split(",")[1]))
    assert {HEADER, *ROWS} <= set(heat_map.itertext())

    page.set_content("".join(base64.b64decode(p.split(",")[1]).decode() for _, p in pictures))
    assert page.eval_on_selector_all("svg text", CUT_LABELS) == []
