"""docker run and podman run. Only a digest pins an image: whoever owns a tag can move it."""

import re
from dataclasses import replace

from roster_agent.launch.options import Options
from roster_agent.launch.plan import Plan
from roster_agent.launch.specs import Request, has_variable, plan_for, versioned
from roster_inventory.redaction.credentials import is_credential
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.tokens import is_token
from roster_inventory.redaction.vocabulary import WORDS

_ENGINE = Options(
    """--config --context,-c,--connection --host,-H,--url --log-level,-l --tlscacert --tlscert
    --tlskey --identity --root --runroot --runtime --storage-driver --storage-opt --tmpdir
    --cgroup-manager --events-backend --namespace,-n""",
    "--debug,-D --tls --tlsverify --remote,-r --syslog",
)
_RUN = Options(
    """--add-host --annotation --attach,-a --blkio-weight --blkio-weight-device --cap-add --cap-drop
    --cgroup-parent --cgroupns --cidfile --cpu-count --cpu-percent --cpu-period --cpu-quota
    --cpu-rt-period --cpu-rt-runtime --cpu-shares,-c --cpus --cpuset-cpus --cpuset-mems
    --detach-keys --device --device-cgroup-rule --device-read-bps --device-read-iops
    --device-write-bps --device-write-iops --dns --dns-option,--dns-opt --dns-search --domainname
    --entrypoint --env,-e --env-file --expose --gpus --group-add --health-cmd --health-interval
    --health-retries --health-start-interval --health-start-period --health-timeout --hostname,-h
    --io-maxbandwidth --io-maxiops --ip --ip6 --ipc --isolation --kernel-memory --label,-l
    --label-file --link --link-local-ip --log-driver --log-opt --mac-address --memory,-m
    --memory-reservation --memory-swap --memory-swappiness --mount --name --network,--net
    --network-alias,--net-alias --oom-score-adj --pid --pids-limit --platform --publish,-p --pull
    --restart --runtime --security-opt --shm-size --stop-signal --stop-timeout --storage-opt
    --sysctl --tmpfs --ulimit --user,-u --userns --uts --volume,-v --volume-driver --volumes-from
    --workdir,-w
    --arch --authfile --cert-dir --cgroup-conf --cgroups --chrootdirs --conmon-pidfile --creds
    --decryption-key --env-merge --gidmap --group-entry --hostuser --image-volume --init-path
    --log-level --os --passwd-entry --personality --pidfile --pod --pod-id-file --preserve-fd
    --preserve-fds --requires --retry --retry-delay --sdnotify --seccomp-policy --secret
    --subgidname --subuidname --systemd --timeout --tz --uidmap --umask --unsetenv --variant
    --health-log-destination --health-max-log-count --health-max-log-size --health-on-failure
    --health-startup-cmd --health-startup-interval --health-startup-retries --health-startup-success
    --health-startup-timeout --hosts-file --rdt-class --shm-size-systemd""",
    """--detach,-d --disable-content-trust --init --interactive,-i --oom-kill-disable --privileged
    --publish-all,-P --quiet,-q --read-only --rm --sig-proxy --tty,-t --use-api-socket
    --env-host --http-proxy --passwd --read-only-tmpfs --replace --rmi --tls-verify
    --unsetenv-all""",
)
# These run a container whose image the line does not name.
_INDIRECT = ("exec", "start", "attach", "compose", "mcp")
_IMAGE = lazy(
    r"""(?P<name>(?:(?P<registry>localhost(?::[0-9]+)?|[\w-]+(?:\.[\w-]+)+(?::[0-9]+)?|[\w-]+:[0-9]+)/)?
        [a-z0-9][a-z0-9._/-]*+)
      (?::(?P<tag>[\w.-]++|[^@]*[$%{][^@]*))?(?:@(?P<digest>.+))?""",
    re.VERBOSE | re.ASCII,
)
_DIGEST = lazy(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_NAMESPACED = lazy(
    r"""[a-z0-9.:-]+(?:/[a-z0-9._-]+)+(?<!\.js)(?<!\.py)(?:[:@].+)?
      |[a-z-]+:(?:latest|v?[0-9][\w.-]{0,12})""",
    re.VERBOSE,
)
_ONLY_DOCKERS = frozenset({"--env", "--rm", "--interactive", "--volume", "--env-file"})
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


def read(program: str, args: tuple[str, ...]) -> Plan:
    runner = "podman" if program.startswith("podman") else "docker"
    before = _ENGINE.parse(args)
    if before.operands[:1] == ("container",):
        before = before._replace(operands=before.operands[1:])
    subcommand = before.operands[0] if before.operands else ""
    if subcommand != "run" or program == "docker-compose":
        hidden = subcommand in _INDIRECT or program == "docker-compose" or not before.sure
        return Plan(pin="unknown" if hidden else "local", runner=runner if hidden else None)
    parsed = _RUN.parse_after(before)
    passed = [variable.partition("=") for variable in parsed.flags.get("--env", ())]
    image = _image(parsed.operands[0]) if parsed.sure and parsed.operands else None
    before_image = args[: len(args) - len(parsed.operands)][-1:]
    passed_on = parsed.flags.get("--env", ())[-1:]
    stray: tuple[str, ...] = ()
    awaits_value = passed_on and "=" not in passed_on[0] and before_image[0].endswith(passed_on[0])
    if image and image.package and awaits_value and _is_stray(passed_on[0], parsed.operands):
        image, stray = None, parsed.operands[:1]
    return plan_for(
        [image or Request("", "unknown")],
        stray=stray,
        runner=runner,
        flags=parsed.flags,
        server_args=parsed.operands[1:],
        server_env={name: value for name, equals, value in passed if equals},
    )


def _is_stray(variable: str, operands: tuple[str, ...]) -> bool:
    """Whether `-e NAME VALUE image` was typed for `-e NAME=VALUE image`."""
    word, rest = operands[0], _RUN.parse(operands[1:])
    if _NAMESPACED.fullmatch(word):
        return False
    if is_token(word) or (rest.operands and not _ONLY_DOCKERS.isdisjoint(rest.flags)):
        return True
    following = rest.operands[0] if rest.sure and rest.operands and not rest.flags else ""
    if following in WORDS or not (is_credential(variable) and _IMAGE.fullmatch(following)):
        return False
    # Between two bare words, a digit is all that tells a password from an image.
    return bool(_NAMESPACED.fullmatch(following) or re.search(r"[0-9]", word.partition(":")[0]))


def _image(spec: str) -> Request | None:
    reference = spec.removeprefix("docker://")
    if _DIGEST.fullmatch(reference):  # an image id, which is a digest of its content
        return versioned(spec, "oci", reference, reference, exact=True)
    image = _IMAGE.fullmatch(reference) if len(reference) <= 512 else None
    if image is None:
        return None
    digest = image["digest"]
    exact = _DIGEST.fullmatch(digest or "") is not None
    if digest and not exact and not has_variable(digest):
        return None
    request = versioned(spec, "oci", image["name"], digest or image["tag"], exact)
    if request.package and image["registry"] not in _DOCKER_HUB:
        return request._replace(package=replace(request.package, registry=image["registry"]))
    return request
