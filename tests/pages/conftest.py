from tests.web.conftest import demo, demo_copy, demo_db, markup_db, tokens

__all__ = ["demo", "demo_copy", "demo_db", "markup_db", "tokens"]
