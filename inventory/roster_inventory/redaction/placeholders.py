"""Tell a README's stand-in for a credential, in the languages that READMEs come in."""

import re

from roster_inventory.redaction.patterns import lazy

_FORM = lazy(
    r"""<.*>|\[[^][]*\]|\{[\w -]*\}|\{\{[a-z_.:-]*|.{0,16}(?:xxxx|\*\*\*|\.\.\.|…)[x*._-]*|x+
      |(?:[a-z]{2,8}[_-]){0,2}(?:insert|replace|enter|paste|put|add|fill|example|dummy|sample)
        [_ -][a-z0_ -]*
      |[a-z_ -]*(?:[_ -]here|placeholder|redacted)|change[_ -]?(?:me|it)|todo|tbd
      |__[a-z_]+__|not[_ -]set|0{8}(?:-0{4}){3}-0{12}
      |(?-i:\$[a-z_]+|[A-Z_]+_(?:TOKEN|KEY|SECRET|PASSWORD|PAT))""",
    re.VERBOSE | re.IGNORECASE,
)
_CREDENTIAL = r"""token|key|secret|password|passwd|pass|pwd?|credentials?|pat|clave|llave
    |chave|senha|cl[ée]f?|jeton|mot.?de.?passe|schl(?:ü|ue?)ssel|passwort|kennwort|chiave|sleutel
    |wachtwoord|klucz|has[łl]o|anahtar\w{0,5}|[şs]ifre\w{0,5}|kunci|khóa|nyckel|contrase[ñn]a
    |n[øo]kkel|n[øo]gle|avain|kl[íi][čc]|heslo|kulcs\w{0,3}|cheia?|parola"""
# A value that is only the name of what should be there, as in `user:pass@host`.
_ONLY_A_NAME = lazy(
    rf"""(?:(?:my|some|an?|the|api|access|auth|bearer|secret|client|user|db|test|fake|demo)[_ -]?)
        {{0,3}}(?:{_CREDENTIAL})(?:[_ -]?(?:value|goes))?""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_ONE = lazy(rf"(?:{_CREDENTIAL}|api)(?![^\W_])|apikey", re.VERBOSE | re.IGNORECASE)
# "Your", "here" and "insert".
_ADDRESSES_READER = lazy(
    r"""(?<![^\W_])(?:tus?|sus?|aqu[íi]|seu|sua|coloque|insira|votre|vos|ton|ta|ici|deine?n?|ihre?n?
        |hier|tuo|tua|qui|inserisci|jouw|uw|tw[óo]j|twoje|tutaj|buraya|senin|anda|disini|din|här|của
        |ditt?|her|sinun|tähän|v[áa][šs]|zde|te|ide|aici|masukkan|remplacer|reemplazar|einf[üu]gen)
        (?![^\W_])""",
    re.VERBOSE | re.IGNORECASE,
)
# The same words, and those for a credential, in scripts that no issuer writes a token in.
_OTHER_SCRIPTS = lazy(
    r"""你的|您的|这里|這裡|此处|填|替换|密[钥鑰匙码碼]|[秘金][钥鑰]|令牌|あなた|ここに|トークン|キー
      |パスワード|여기|토큰|키|비밀번호|ваш|твой|здесь|сюда|токен|ключ|пароль|هنا|مفتاح|رمز|המפתח|ของคุณ
      |输入|輸入|入力|입력|κλειδ|εδώ|टोकन|कुंजी|यहाँ|توکن|کلید|טוקן|โทเค็น""",
    re.VERBOSE | re.IGNORECASE,
)


def stands_in(value: str, *, generated: bool) -> bool:
    """`generated` says that some stretch of the value reads as a machine's output."""
    if _FORM.fullmatch(value) or _ONLY_A_NAME.fullmatch(value):
        return True
    if generated:
        return False
    if not value.isascii() and _OTHER_SCRIPTS.search(value):
        return not any(map(str.isdigit, value))
    return "your" in value.lower() or bool(
        _ADDRESSES_READER.search(value) and _NAMES_ONE.search(value)
    )
