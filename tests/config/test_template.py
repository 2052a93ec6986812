"""Prompts render as they do under Handlebars itself."""

import json
import subprocess

import pytest

from sayso.config.template import MissingVariableError, Template, TemplateError
from tests.support.needs import NODE_FOLDER, node_program

VARIABLES = {
    "name": "<Ann & 'Bo'>",
    "yes": True,
    "no": False,
    "nil": None,
    "zero": 0,
    "whole": 7.0,
    "tiny": 1e-7,
    "blank": "",
    "none": [],
    "empty": {},
    "list": [1, 2],
    "nested": [[1, None], {"a": 1}, True],
    "shop": {"city": "Oslo", "tags": ["a", "b"], "odd key": 1},
    "people": [{"name": "A", "vip": True}, {"name": "B"}],
    "key": "city",
}
TEMPLATES = [
    *(
        f"[{{{{{name}}}}}]"
        for name in [*VARIABLES, "missing", "missing.deep", "shop.city", "list.[1]", "list.length"]
    ),
    *(f"{{{{#if {name}}}}}y{{{{else}}}}n{{{{/if}}}}" for name in VARIABLES),
    "{{{name}}} {{&name}} {{shop.[odd key]}} {{this.key}} {{./key}} {{name.length}}",
    "{{#unless no}}y{{/unless}}{{#if no}}a{{else if yes}}b{{else}}c{{/if}}",
    "{{#each list}}{{@index}}:{{this}}{{#if @first}}F{{/if}}{{#unless @last}},{{/unless}}{{/each}}",
    "{{#each shop}}{{@key}}={{this}};{{/each}}{{#each none}}x{{else}}nothing{{/each}}",
    "{{#each people as |person i|}}{{i}}{{person.name}}{{#if vip}}{{../key}}{{@root.key}}{{/if}}{{/each}}",
    "{{#with shop}}{{city}} {{../key}} {{key}}{{#each tags}}{{../city}}{{../../key}}{{/each}}{{/with}}",
    "{{#with missing}}x{{else}}none{{/with}}",
    "{{lookup shop key}} {{lookup list 0}} {{lookup shop 'tags'}}",
    "{{#with (lookup people 1)}}{{name}}{{/with}}",
    "a{{! note }}b{{!-- {{name}} --}}c",
    "a  {{~key~}}  b {{#if yes~}}  c  {{~/if}} d",
    "\\{{name}} \\\\{{key}}",
    "Rules:\n{{#each list}}\n- {{this}}\n{{/each}}\nEnd\n",
    "  {{#if no}}  \n  a\n  {{else}}\n  b\n  {{/if}}\n  {{! alone }}\nc {{#if yes}}\nd\n{{/if}} e",
    "{{#if yes}}\n{{#if yes}}\nx\n{{/if}}\n{{/if}}",
    "{{#shop}}{{city}}{{/shop}}{{#list}}{{.}}{{/list}}{{^no}}not{{/no}}{{^yes}}never{{/yes}}",
    '{"json": {"in": "{{key}}"} }',
]
RENDER = """
const [templates, variables] = JSON.parse(require("fs").readFileSync(0));
const render = (source) => require("handlebars").compile(source, { noEscape: true })(variables);
console.log(JSON.stringify(templates.map(render)));
"""


def test_output_equals_that_of_handlebars_js():
    node_program("handlebars")
    job = json.dumps([TEMPLATES, VARIABLES])
    theirs = subprocess.run(
        ["node", "-e", RENDER], input=job, cwd=NODE_FOLDER, text=True, capture_output=True, check=True
    )

    ours = {source: Template(source).render(VARIABLES) for source in TEMPLATES}

    assert ours == dict(zip(TEMPLATES, json.loads(theirs.stdout), strict=True))


@pytest.mark.parametrize(
    "source", ["{{request.x}}", "{{config.a.b}}", "{{#each request.x}}{{/each}}", "{{@root.request.x}}"]
)
def test_a_missing_variable_under_request_or_config_is_an_error(source):
    with pytest.raises(MissingVariableError):
        Template(source).render({"request": {}, "config": {"a": 1}})


def test_a_loop_over_too_much_is_stopped():
    with pytest.raises(TemplateError, match="repeat more than"):
        Template("{{#each request.all}}{{/each}}").render({"request": {"all": [0] * 10**6}})
