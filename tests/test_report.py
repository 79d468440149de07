"""`evaluate --report`, as a browser shows it."""

from dataclasses import replace

import numpy as np
import pytest
from live_tools import records
from page_tools import chromium

import stream
from offline_train import Interval, evaluate, load_clips, write_dataset
from offline_train.outcomes import Outcome, by_class
from offline_train.synthetic import synthetic_recordings
from stream.core.skeleton import Track

COMMON = ["Scores by class", "Confusions", "Timelines", "Accuracy against lag", "ROC curves"]
MARKUP = "</title></svg><script>document.title='run'</script><b id=\"ours\">&amp;"


@pytest.fixture(scope="module")
def strangers():
    return synthetic_recordings(range(100, 101))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def shown(browser, tmp_path):
    """Opens the report, and checks that it fetches nothing and that all of it can be drawn."""

    def shown():
        page, fetched, errors = browser.new_page(), [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(url := (tmp_path / "report.html").as_uri())
        assert (fetched, errors) == ([url], [])
        assert page.evaluate("document.body.scrollWidth <= innerWidth")
        return page

    return shown


def headings(page):
    return page.locator("h2").all_inner_texts()


def row(page, section, label):
    rows = page.locator(f"#{section} tbody tr", has=page.get_by_text(label, exact=True))
    return rows.first.locator("td").all_inner_texts()


def test_what_is_left_unmatched_is_confused_missed_or_false():
    truth = Interval("a", 0, 1), Interval("a", 2, 3), Interval("b", 2, 3), Interval("b", 5, 6)
    found = Interval("a", 0, 1), Interval("b", 2, 3), Interval("c", 2.1, 3), Interval("b", 5.8, 7)
    common = {"name": "", "subject": None, "start": 0, "end": 9, "activity": None, "guess": None}
    pairs = Outcome(**common, truth=truth, found=found).confusions()
    assert pairs == {("a", "a"): 1, ("b", "b"): 1, ("a", "c"): 1, ("b", None): 1, (None, "b"): 1}
    assert {label: (own.precision, own.recall) for label, own in by_class(pairs).items()} == {
        "a": (1, 0.5),
        "b": (0.5, 0.5),
        "c": (0, None),
    }


def test_a_pose_report_shows_the_one_mistake(start, shown, strangers, model_file, tmp_path):
    first, *rest = strangers[1].intervals
    assert first.label == "punch"
    mislabelled = replace(strangers[1], intervals=(replace(first, label="wave"), *rest))
    write_dataset(tmp_path, [], [strangers[0], mislabelled])
    options = "--model", model_file, "--report", tmp_path / "report.html", "--json"
    [scores] = records(start("evaluate", tmp_path, *options))

    page = shown()
    assert headings(page) == [*COMMON, "Poselets"]
    f1 = f"{scores['events']['f1']:.3f}"
    assert f1 in page.locator("dd").all_inner_texts() and f1 != "1.000"
    assert f"event F1: {f1}" in page.locator("#accuracy-against-lag title").all_text_contents()
    assert page.locator(".matrix .wrong").get_attribute("title") == "wave, found as punch"
    labelled, found, _, recall, _ = row(page, "scores-by-class", "punch")
    assert (int(found) - int(labelled), recall) == (1, "1.00")
    assert len(row(page, "scores-by-class", "left arm")) == 2
    assert "1 mistake" in page.locator("#timelines figcaption").first.inner_text()
    arms, _, *legs = (
        set(each.locator("b").all_inner_texts())
        for each in page.locator("#poselets > .cards").all()
    )
    assert "kick" in legs[0] | legs[1] <= {"kick", "idle"} and arms - {"kick", "idle"}


def test_labels_and_names_stay_text(shown, strangers, model, tmp_path):
    def odd(name):
        return name and name + MARKUP

    model = replace(
        model,
        name=MARKUP,
        actions=tuple(map(odd, model.actions)),
        activities=tuple(map(odd, model.activities)),
    )
    one = strangers[0]
    own = tuple(replace(each, label=odd(each.label)) for each in one.intervals)
    one = replace(
        one, name="<img src=a>", subject=MARKUP, activity=odd(one.activity), intervals=own
    )
    evaluate([one], model, report=tmp_path / "report.html")
    page = shown()
    assert page.title() == f"Evaluation of {MARKUP}"
    assert page.locator("script, img, #ours").count() == 0
    assert row(page, "scores-by-class", own[0].label)[-1] == "1.00"


def test_a_report_on_activities_alone_with_nobody_in_one_file(shown, strangers, model, tmp_path):
    nobody = Track(strangers[0].track.times[:1], strangers[0].track.joints[:1] * np.nan)
    whole = [replace(each, intervals=None) for each in strangers[:2]]
    evaluate([*whole, replace(whole[0], track=nobody)], model, report=tmp_path / "report.html")
    page = shown()
    assert page.locator("#confusions h3").all_inner_texts() == ["Activities"]
    assert row(page, "confusions", whole[0].activity).count("1") == 2


def test_a_video_report_has_what_applies(shown, video_model, puppet_dataset, tmp_path):
    clips = load_clips(puppet_dataset, "test")[::2]
    scores = evaluate(clips, video_model, report=tmp_path / "report.html")
    page = shown()
    assert headings(page) == COMMON and page.locator("#roc-curves svg").count() == 3
    assert f"{scores.detection.auc['0.2']:.3f}" in page.locator("dd").all_inner_texts()
    found = scores.alarms.hits + scores.alarms.false_alarms
    assert page.locator("#timelines .action").count() == len(clips) + found > len(clips)


def test_a_report_replaces_only_a_report(strangers, model, tmp_path):
    short = replace(strangers[0], intervals=None)
    (tmp_path / "mine.html").write_text("<p>notes")
    for name, message in (("mine.html", "is not a report"), ("no/a.html", "cannot be written in")):
        with pytest.raises(stream.InputError, match=message):
            evaluate([short], model, report=tmp_path / name)
    for score in (0.3, 0.6):
        evaluate([short], model, min_score=score, report=tmp_path / "a.html")
    assert "minimum score 0.6" in (tmp_path / "a.html").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.html", "mine.html"]
    assert (tmp_path / "mine.html").read_text() == "<p>notes"
