"""Each row is a line, then its verdict and its package as `ecosystem name requested`."""

import re
import subprocess
import sys

import pytest

from tests.support.entries import COMMIT, DIGEST, install, plan

NODE = f"""
npx -y notes@1.2.3                                  => pinned npm notes 1.2.3
npx notes@v1.2.3                                    => pinned npm notes v1.2.3
npx notes@=1.2.3+build.5                            => pinned npm notes =1.2.3+build.5
npx notes@1.2                                       => unpinned npm notes 1.2
npx notes@1.2.x                                     => unpinned npm notes 1.2.x
npx 'notes@>=1.0.0 <2'                              => unpinned npm notes >=1.0.0 <2
npx 'notes@1.0.0 || 2.0.0'                          => unpinned npm notes 1.0.0 || 2.0.0
npx -yq --cache /tmp/c --loglevel error notes@1.2.3 => pinned npm notes 1.2.3
npx --yes true notes@1.2.3                          => pinned npm notes 1.2.3
npx --no-install --prefer-offline -- notes          => local npm notes
npx --offline notes@latest => unpinned npm notes latest
npx --no notes@1.0.0 => pinned npm notes 1.0.0
npx --no-install -y notes => unpinned npm notes
npx -y --no-install notes => local npm notes
pixi exec notes => unknown
bunx --no-install notes => local npm notes
vpx notes@latest => unpinned npm notes latest
vp dlx notes@1.0.0 => pinned npm notes 1.0.0
container run -i --rm notes:1 => unpinned oci notes 1
npx --no-install @smithery/cli@1 run notes => unknown npm @smithery/cli 1
npx @smithery/cli@1.4.0 run notes => unpinned npm @smithery/cli 1.4.0
mcpm run notes => unknown
npx --made-up=1 --made-up-too -y notes@1.2.3        => pinned npm notes 1.2.3
npx --made-up hunter2 notes@1.2.3                   => unknown
npx -p notes@1.2.3 -p helper notes                  => unpinned npm notes 1.2.3
npx -p helper@1.0.0 -p @acme/notes@1.2.3 notes      => pinned npm @acme/notes 1.2.3
npx -p notes@1.2.3 -c 'notes --stdio'               => pinned npm notes 1.2.3
npx -p notes@1.2.3 -c 'npx other'                   => unpinned npm notes 1.2.3
npx notes --package other@1.2.3                     => unpinned npm notes
npx alias@npm:@acme/notes@1.2.3                     => pinned npm @acme/notes 1.2.3
npx github:Acme/notes                               => unpinned git github.com/acme/notes
npx acme/notes#v1.2.3                               => unpinned git github.com/acme/notes v1.2.3
npx acme/notes#{COMMIT}                             => pinned git github.com/acme/notes {COMMIT}
npx acme/notes#d0f631c                              => unpinned git github.com/acme/notes d0f631c
npx git+ssh://git@git.acme.test:team/notes.git#main => unpinned git git.acme.test/team/notes main
npx git@git.acme.test:team/notes.git                => unpinned git git.acme.test/team/notes
npx https://dl.acme.test/notes-1.2.3.tgz            => unpinned url dl.acme.test/notes-1.2.3.tgz
npx ./notes                                         => local
yarn dlx notes@npm:1.2.3                            => pinned npm notes 1.2.3
yarn dlx alias@npm:notes@^1                         => unpinned npm notes ^1
pnpm --package notes@1.2.3 -c dlx 'notes | npx b'   => unpinned npm notes 1.2.3
bun create notes                                    => unknown
dx notes@1.2.3                                      => pinned npm notes 1.2.3
deno run --lock npm:notes@1.2.3                     => pinned npm notes 1.2.3
deno run --lock deno.lock npm:notes@1.2.3           => pinned npm notes 1.2.3
npx notes-1.2.3.tgz                                 => local
npx file:../notes                                   => local
npx tsx server.ts                                   => unpinned npm tsx
npx notes@${{VERSION}}                              => unknown npm notes ${{VERSION}}
npx notes@%VERSION%                                 => unknown npm notes %VERSION%
npx $PACKAGE                                        => unknown
npx                                                 => unknown
npm x notes@1.2.3 --yes                             => pinned npm notes 1.2.3
npm --silent exec --package=notes@1.2.3 -- serve    => pinned npm notes 1.2.3
npm exec serve --package notes                      => unpinned npm notes
npm exec --made-up hunter2 notes@1.2.3              => unknown
npm --prefix /src/notes run start                   => local
pnpm --silent --package=notes@1.2.3 dlx serve       => pinned npm notes 1.2.3
pnpm dlx --allow-build esbuild notes                => unpinned npm notes
pnpx notes@1.2.3                                    => pinned npm notes 1.2.3
pnpm exec notes                                     => local
yarn dlx -q -p notes@1.2.3 serve                    => pinned npm notes 1.2.3
yarn start                                          => local
bunx --bun notes@1.2.3                              => pinned npm notes 1.2.3
bun x -p notes serve                                => unpinned npm notes
bun --cwd /src/notes run start                      => local
deno run -A --unstable-kv npm:notes@1.2.3/bin/cli   => pinned npm notes 1.2.3
deno run -c deno.json --allow-net=a.test jsr:@a/b@1 => unpinned jsr @a/b 1
deno -A jsr:@a/b@1.0.0                              => pinned jsr @a/b 1.0.0
deno run https://deno.test/x/notes@1.2.3/mod.ts     => unpinned url deno.test/x/notes@1.2.3/mod.ts
deno run --env-file main.ts                         => local
deno x -p notes@1.2.3 serve                         => pinned npm notes 1.2.3
deno task start                                     => local
node /usr/lib/node_modules/npm/bin/npx-cli.js notes => unpinned npm notes
node --made-up value server.js                      => local
"""
PYTHON = f"""
uvx notes==1.2                                      => pinned pypi notes 1.2
uvx 'notes[all]@1.2.3'                              => pinned pypi notes 1.2.3
uvx notes===1.2.3                                   => pinned pypi notes 1.2.3
uvx 'notes == 1.2.3; python_version > "3"'          => pinned pypi notes 1.2.3
uvx 'notes==1.2.*'                                  => unpinned pypi notes ==1.2.*
uvx notes~=1.2.3                                    => unpinned pypi notes ~=1.2.3
uvx -qn -p3.12 --exclude-newer 2026-01-01 notes@1.0 => pinned pypi notes 1.0
uvx --no-build-package lxml --no-cache notes        => unpinned pypi notes
uvx --with 'mcp<2' notes==1.0                       => unpinned pypi notes 1.0
uvx --with 'a[x,y]==1,b==2' notes==1.0              => pinned pypi notes 1.0
uvx -w a==1,b notes==1.0                            => unpinned pypi notes 1.0
uvx --with-requirements more.txt notes==1.0         => unknown pypi notes 1.0
uvx notes --from other==1.0                         => unpinned pypi notes
uvx --made-up hunter2 notes==1.0                    => unknown
uvx notes==${{VERSION}}                             => unknown pypi notes ${{VERSION}}
uvx --with a==1 ${{PACKAGE}}                        => unknown
uvx --from /src/notes notes                         => local
uvx --from dist/notes-1.0-py3-none-any.whl notes    => local
uvx --from 'n @ git+ssh://git@a.test/n@{COMMIT}' n  => pinned git a.test/n {COMMIT}
uvx git+https://${{TOKEN}}@a.test/n.git@{COMMIT}#subdirectory=x => pinned git a.test/n {COMMIT}
uvx git+https://a.test/n@feature/x                  => unpinned git a.test/n feature/x
uvx git+https://a.test/n@${{REF}}                   => unknown git a.test/n ${{REF}}
uvx --from https://a.test/n-1.0.whl n               => unpinned url a.test/n-1.0.whl
uvx --from https://a.test/n.whl#sha256={DIGEST[7:]} n => pinned url a.test/n.whl {DIGEST[7:]}
uv --quiet tool run --from notes==1.0 serve         => pinned pypi notes 1.0
uv run --with notes==1.0 --no-project notes         => pinned pypi notes 1.0
uv run --frozen --extra mcp python -m notes         => local
uv run --with-editable . notes                      => local
uv run https://a.test/server.py                     => unpinned url a.test/server.py
uv run npx notes                                    => unpinned npm notes
pipx run --python 3.12 --spec notes==1.0 serve      => pinned pypi notes 1.0
pipx run --no-cache --pip-args=--pre notes          => unpinned pypi notes
pipx run server.py                                  => local
python3.12 -um pipx run notes==1.0                  => pinned pypi notes 1.0
py -3 server.py                                     => local
"""
OTHERS = f"""
go run acme.test/notes@1.2.3                        => unpinned go acme.test/notes 1.2.3
dnx --framework net10.0 -a x64 Acme.Notes@1.2.3     => pinned nuget Acme.Notes 1.2.3
podman-remote run --hosts-file none -i acme/notes   => unpinned oci acme/notes
docker --context prod container run -it --rm=true -eA=1 notes:1.0 => unpinned oci notes 1.0
docker run -p 80:80 --mount type=bind,src=/a,dst=/b notes:1@{DIGEST} => pinned oci notes {DIGEST}
docker run --entrypoint serve localhost:5000/notes  => unpinned oci localhost:5000/notes
docker run notes:1.0 --image other@{DIGEST}         => unpinned oci notes 1.0
docker run node@{DIGEST} npx -y notes               => unpinned oci node {DIGEST}
docker run notes@sha256:8b53                        => unknown
docker run notes:${{TAG:-latest}}                   => unknown oci notes ${{TAG:-latest}}
docker run --made-up hunter2 notes                  => unknown
docker exec -i notes serve                          => unknown
docker compose run notes                            => unknown
docker mcp gateway run                              => unknown
podman run --userns keep-id --secret s quay.io/a/b  => unpinned oci quay.io/a/b
go run -mod=mod -tags mcp a.test/notes@v1.2.3       => pinned go a.test/notes v1.2.3
go run a.test/notes/cmd@{COMMIT}                    => pinned go a.test/notes/cmd {COMMIT}
go run a.test/notes@v1.2                            => unpinned go a.test/notes v1.2
go -C /src run ./cmd/notes                          => local
dnx Notes --version 1.2.3 --yes                     => pinned nuget Notes 1.2.3
dnx --source https://a.test/v3 Notes@1.*            => unpinned nuget Notes 1.*
dnx Notes -- --version 1.2.3                        => unpinned nuget Notes
dotnet tool exec Notes@1.2.3-beta                   => pinned nuget Notes 1.2.3-beta
dotnet run --project /src/notes                     => local
java -jar notes.jar                                 => local
${{SERVER}} --stdio                                 => unknown
${{HOME}}/bin/notes                                 => local
"""
ROWS = [row for row in (NODE + PYTHON + OTHERS).splitlines() if row]


@pytest.mark.parametrize("row", ROWS)
def test_a_line_gets_the_verdict_that_its_launcher_would_earn(row):
    line, expected = row.split(" => ")
    found = install(line)
    package = found.package
    named = [package.ecosystem, package.name, package.requested] if package else []
    assert " ".join([found.pin, *filter(None, named)]) == expected
    assert ("unpinned" in [finding.check for finding in found.findings]) == (
        found.pin == "unpinned"
    )


def test_the_unpinned_finding_names_the_package_that_floats():
    (finding,) = install("uvx --with pandas notes==1.0").findings
    assert "write pandas==VERSION" in finding.summary


def test_a_plan_separates_the_runners_options_from_the_servers():
    found = plan("uvx -p 3.12 --from notes==1.0 serve -p 80")
    assert (found.runner, found.specs, found.executable) == ("uvx", ("notes==1.0",), "serve")
    assert (found.flags["--python"], found.server_args) == (("3.12",), ("-p", "80"))


@pytest.mark.parametrize(
    ("line", "script", "module"),
    [
        ("node -r ./hook.js --env-file .env server.js a.js", "server.js", None),
        ("node -e 'start()' a.js", None, None),
        ("python -X utf8 -u server.py -m x", "server.py", None),
        ("python -m notes.mcp -c a.py", None, "notes.mcp"),
        ("uv run --with fastmcp fastmcp run server.py:app", "server.py", None),
        ("npx -y tsx watch server.ts", "server.ts", None),
        ("npx @playwright/mcp --init a.py", None, None),
        ("php -d memory_limit=1G artisan mcp", "artisan", None),
        ("uv run server.py run a.py", "server.py", None),
        ("bun server.ts x notes", "server.ts", None),
        ("deno run -A main.ts npm:notes", "main.ts", None),
        ("npx ./notes serve", "./notes", None),
        ("bash -eu start.sh a", "start.sh", None),
    ],
)
def test_local_code_is_told_from_options_and_arguments(line, script, module):
    found = plan(line)
    assert (found.script, found.module) == (script, module)


@pytest.mark.parametrize("subcommand", ["tool run", "run"])
def test_every_option_in_the_real_uvs_help_is_read_as_uv_reads_it(subcommand):
    command = [sys.executable, "-m", "uv", "help", "--no-pager", *subcommand.split()]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    options = re.findall(r"(?m)^ {2,6}(?:(-\w), )?(--[a-z-]+)( <)?", text)
    assert len(options) > 50
    for short, long, takes_value in options:
        for spelling in filter(None, (short, long)):
            line = f"uv {subcommand} {spelling} {'value' if takes_value else ''} notes last"
            assert plan(line).server_args == ("last",) or long == "--help", line
