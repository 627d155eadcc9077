import pytest

from ledger.studies.plans.invariants import preserved, trigram_overlap
from ledger.studies.running.manifest import overlapping


@pytest.mark.parametrize(
    ("language", "original", "same", "changed"),
    [
        ("English", "It cost 1,234.50 in 2026.", "In 2026, it cost 1234.5.", "In 2026 it cost 1,234.05."),
        ("English", "1.500 g", "1.5 g", "1500 g"),
        ("English", "It fell to -5.", "It was −5.", "It fell to 5."),
        ("English", "pages 10-12", "pages 10 to 12", "pages 10 to 120"),
        ("English", "5 by 5", "5 × 5", "5 by 6"),
        ("English", "a .5 share", "a 0.5 share", "a 5 share"),
        ("English", "version 1.2.10", "v1.2.10.", "version 1.2.1"),
        ("English", "1,2,3", "1, 2 and 3", "123"),
        ("Spanish-Latin", "1.500 euros y 3,5 kg", "3,50 kg y 1500 euros", "1,500 euros y 3,5 kg"),
        ("Spanish-Latin", "1.234,5", "1\u00a0234,5", "1.234"),
        ("Arabic-Arabic", "السعر ١٬٢٣٤٫٥ دينار", "1234.5 دينار", "السعر ١٬٢٣٤٫٦ دينار"),
        ("Arabic-Arabic", "عام \u200f٢٠٢٦", "عام ۲۰۲۶", "عام ٢٠٢٥"),
        ("Hindi-Devanagari", "१,००,००० लोग", "100,000 लोग", "१०,००० लोग"),
        ("Chinese-Han", "共有２０２６个", "共有二〇二六个", "共有2025个"),
        ("Chinese-Han", "三百五十人和3万元", "30000元和350人", "三百人和3万元"),
        ("Chinese-Han", "一些人十分高兴，有五个", "人们很高兴，有5个", "一些人十分高兴，有六个"),
        ("Chinese-Han", "增长百分之三点五", "增长3.5%", "增长35%"),
        ("Chinese-Han", "一万零五百", "10500", "15000"),
        ("Chinese-Han", "温度-5度", "温度为-5度", "温度5度"),
    ],
)
def test_numbers_survive_by_value_in_every_script(language, original, same, changed):
    assert [preserved(original, text, ["numbers"], language)["numbers"] for text in (same, changed)] == [True, False]


@pytest.mark.parametrize(
    ("original", "same", "changed"),
    [
        ("See https://example.org/a?b=1.", "(HTTPS://Example.org/a?b=1)", "See https://example.org/a?b=12."),
        ("See https://example.org/A", "[it](https://example.org/A)", "https://example.org/a"),
        ("https://example.org/f_(x)", "(https://example.org/f_(x))", "https://example.org/f_"),
        ("¿Viste www.example.org/año?", "«www.example.org/año»", "www.example.org/ano"),
        ("انظر https://example.org/a، ثم", "\u200ehttps://example.org/a\u200f؟", "انظر https://example.org/"),
        ("देखें https://example.org/a।", "https://example.org/a देखें", "देखें example"),
        ("请访问https://example.org/a了解。", "详见https://example.org/a。", "请访问https://example.org/b了解。"),
        ("https://example.org/wiki/北京。", "（https://example.org/wiki/北京）", "https://example.org/wiki/上海。"),
    ],
)
def test_urls_survive_whatever_punctuation_follows(original, same, changed):
    assert [preserved(original, text, ["URLs"])["URLs"] for text in (same, changed)] == [True, False]


def test_digits_in_an_address_are_not_numbers():
    assert preserved("7 days", "https://example.org/7", ["numbers"]) == {"numbers": False}


def test_a_plan_can_name_its_own_invariant():
    assert preserved("Hi {name}", "Hi {nom}", ["slots"], patterns={"slots": r"\{\w+\}"}) == {"slots": False}


def test_trigram_overlap():
    assert [trigram_overlap("ab C", text) for text in ("AB  c", "ab d", "北京")] == [1, 0.5, 0]


def test_overlap_is_found_without_spaces_and_not_in_short_phrases():
    passage = "这是一段用来测试语料重叠的合成文本"
    evaluation = [f"开头{passage}", "किताब पढ़ो!", "कातिब पढ़ो", "of the"]
    assert overlapping([passage, "किताब पढ़ो", "out of the way"], evaluation) == [(0, 0), (1, 1)]
