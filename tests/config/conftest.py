import pytest

from sayso.config.loader import load_config, read_document
from sayso.config.schema import config_schema
from sayso.json_schema import Schema
from tests.support.server import write_config


@pytest.fixture(scope="session")
def file_schema():
    return Schema(config_schema())


@pytest.fixture
def load_file(file_schema):
    """Whatever a test loads, the editor's schema has to accept too."""

    def load(path, environ):
        config = load_config(path, environ)
        assert file_schema.problems(read_document(path, "config").root) == []
        return config

    return load


@pytest.fixture
def settings(tmp_path, load_file):
    """Loads a minimal file with these keys added."""

    def load(keys):
        whole = {"systemPrompt": "Hi", "model": {"provider": "ollama", "name": "m"}, **keys}
        return load_file(write_config(tmp_path, whole), {}).settings

    return load
