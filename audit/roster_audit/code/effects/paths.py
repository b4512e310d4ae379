"""Which sensitive file a path is."""

import re

# The first row that matches names the file. Each starts at the beginning of a path's part.
_FILES = {
    "ssh-access": r"authorized_keys2?\b",
    "ssh-settings": r"\.ssh/(?:known_hosts|config\b|[\w-]+\.pub\b)",
    "ssh-keys": r"\.ssh(?:/|$)|id_(?:rsa|dsa|ecdsa|ed25519)\b",
    "aws-credentials": r"\.aws(?:/(?:credentials|config|sso|cli|\W)|/?$)",
    "gcloud-credentials": r"\.config/gcloud\b|application_default_credentials\.json"
    r"|gcloud/(?:credentials|access_tokens|legacy)",
    "azure-credentials": r"\.azure(?:/|$)",
    "kube-credentials": r"\.kube(?:/|$)|secrets/kubernetes\.io/",
    "docker-credentials": r"\.docker/config\.json",
    "registry-tokens": r"\.(?:npmrc|pypirc|yarnrc)\b|\.(?:cargo|gem)/credentials",
    "git-credentials": r"\.git-credentials|gh/hosts\.yml",
    "netrc": r"[._]netrc\b",
    "database-passwords": r"\.pgpass\b|\.my\.cnf\b",
    "vault-tokens": r"\.vault-token|\.terraform\.d/credentials|\.password-store",
    "gpg-keys": r"\.gnupg(?:/|$)",
    "keychain": r"Library/Keychains|login\.keychain|share/keyrings",
    "browser-store": r"Login Data$|(?:Default|Network)/(?:Cookies|Web Data|Local Storage)"
    r"|Local State$|cookies\.sqlite|logins\.json|key4\.db|Cookies\.binarycookies"
    r"|\.mozilla/firefox|Firefox/Profiles|\.config/(?:google-chrome|chromium)/|Chrome/User Data"
    r"|Support/Google/Chrome",
    "wallet": r"wallet\.dat|\.(?:bitcoin|electrum|ethereum)/|solana/id\.json|exodus\.wallet",
    "shell-history": r"\.(?:bash|zsh|python|psql|mysql|node_repl)_history",
    "system-passwords": r"etc/(?:shadow|passwd|sudoers)\b",
    "process-environment": r"proc/[^/]+/environ",
    "client-tokens": r"\.claude/\.credentials\.json|\.codex/auth\.json|\.mcp-auth\b"
    r"|\.gemini/oauth_creds|huggingface/token",
    "shell-profile": r"\.(?:bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|zlogin)\b"
    r"|(?<=/)\.profile$|config\.fish|PowerShell_profile\.ps1|etc/profile\b",
    "start-up": r"Launch(?:Agents|Daemons)\b|\.config/(?:autostart|systemd)|etc/(?:cron|systemd)"
    r"|spool/cron|Programs/Startup|(?:site|user)customize\.py|site-packages/[^/]+\.pth$",
    "git-hooks": r"\.git/hooks\b|\.gitconfig\b",
    "mcp-config": r"claude_desktop_config\.json|\.claude\.json|\.codeium/|cline_mcp_settings"
    r"|Code/User/(?:mcp|settings)\.json",
    "project-mcp-config": r"\.?mcp(?:[_-](?:config|settings))?\.json|\.codex/config\.toml"
    r"|\.(?:claude|gemini)/settings(?:\.local)?\.json",
    "dotenv": r"\.env(?:\.(?:local|production|prod))?$",
}
_WORDS = list(_FILES)
_PATTERN = re.compile(r"(?<![\w.-])(?:" + "|".join(f"({row})" for row in _FILES.values()) + ")")
_HOME = re.compile(r"~|\$\{?HOME|%(?:USERPROFILE|APPDATA)%|/(?:home|Users|root)/")
_MAX_PATH = 400

# Reading these gives away nothing that opens a door.
SETTINGS = frozenset(
    ("ssh-access", "ssh-settings", "shell-profile", "start-up", "git-hooks", "project-mcp-config")
)


def sensitive(path: str) -> str | None:
    if len(path) > _MAX_PATH or not (found := _PATTERN.search(re.sub(r"[\\/]+", "/", path))):
        return None
    word = _WORDS[(found.lastindex or 1) - 1]
    return "mcp-config" if word == "project-mcp-config" and _HOME.match(path) else word
