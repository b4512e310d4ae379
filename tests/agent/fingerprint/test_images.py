IMAGE_ID, PULLED, NEWER = "1" * 64, "2" * 64, "3" * 64
NAME = "example.invalid/notes"


def docker_store(laptop, tag, pulled):
    names = dict.fromkeys([f"{NAME}:{tag}", f"{NAME}@sha256:{pulled}"], f"sha256:{IMAGE_ID}")
    path = ".local/share/docker/image/overlay2/repositories.json"
    return laptop.write(path, {"Repositories": {NAME: names}})


def test_pulling_latest_is_an_upgrade_but_a_moved_version_tag_is_not(laptop):
    store = docker_store(laptop, "latest", PULLED)
    before = laptop.artifact("docker", "run", "-i", NAME)
    assert (before.kind, before.sha256, laptop.watches(store)) == ("image", PULLED, True)
    docker_store(laptop, "latest", NEWER)
    assert laptop.artifact("docker", "run", "-i", NAME).version != before.version
    docker_store(laptop, "1.2.3", NEWER)
    tagged = laptop.artifact("docker", "run", f"{NAME}:1.2.3")
    assert (tagged.version, tagged.sha256) == ("1.2.3", NEWER)
    assert laptop.artifact("docker", "run", f"{NAME}@sha256:{NEWER}").sha256 == NEWER
    assert laptop.code("docker", "run", f"{NAME}:9").gaps[0].reason == "not installed"


def test_podman_spells_names_in_full(laptop):
    row = {
        "id": IMAGE_ID,
        "digest": f"sha256:{PULLED}",
        "names": ["docker.io/library/notes:latest"],
    }
    laptop.write(".local/share/containers/storage/overlay-images/images.json", [row, 7])
    assert laptop.artifact("podman", "run", "notes").sha256 == PULLED
