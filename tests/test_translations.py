import ast
from string import Formatter

from build_scripts.translations import KEYWORDS, ROOT, source_messages, translations
from prognosa_models.messages import msg, plural, render


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def test_every_message_is_translated_and_none_is_left_over():
    assert set(source_messages()) ^ set(translations()) == set()


def test_translations_keep_the_placeholders():
    for message, chinese in translations().items():
        assert placeholders(chinese) == placeholders(message if isinstance(message, str) else message[1]), message


def test_every_template_is_a_literal_whose_placeholders_are_given():
    for path in (path for folder in ("app", "widgets", "models") for path in (ROOT / folder).rglob("*.py")):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", None) in KEYWORDS:
                given = {keyword.arg for keyword in call.keywords} | ({"n"} if call.func.id == "plural" else set())
                for template in call.args[: 1 + (call.func.id == "plural")]:
                    assert isinstance(template, ast.Constant), f"{path}:{call.lineno}"
                    assert None in given or placeholders(template.value) <= given, f"{path}:{call.lineno}"


def test_arguments_stay_literal_and_plurals_follow_the_language():
    assert render(msg("{name}: {detail}", name="{0}", detail="{name}")) == "{0}: {name}"
    titles = [render(msg("Nomogram for {event}", event=event), "zh") for event in ("死 亡", "status = 1")]
    assert titles == ["死 亡的列线图", "status = 1 的列线图"]
    counts = [plural("{n} row", "{n} rows", n) for n in (1, 1200)]
    assert (render(counts, "en"), render(counts, "zh")) == ("1 row, 1,200 rows", "1 行、1,200 行")
