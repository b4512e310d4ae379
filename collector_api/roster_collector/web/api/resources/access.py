"""Who gets in: enrolment tokens, API tokens and the console's accounts."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roster_collector.admin.access import accounts, single_sign_on, tokens
from roster_collector.admin.access.sessions import sign_in_link
from roster_collector.admin.queries.tokens import token_documents
from roster_collector.values import Document, checked_reason, iso, seconds_in
from roster_collector.web.api.operation import Call, Days, Input, Operation, Text


class EnrolmentTokenRequest(Input):
    label: Text = ""
    days: Days = tokens.DEFAULT_DAYS


class ApiTokenRequest(Input):
    name: Text
    role: tokens.Role = "read"
    days: Days = tokens.DEFAULT_DAYS


class AccountRequest(Input):
    role: Annotated[Text, Field(examples=list(accounts.ACCOUNT_ROLES))]


class Token(BaseModel):
    id: str
    state: Literal["valid", "expired", "revoked", "stopped"]
    created_at: str
    expires_at: str


class EnrolmentToken(Token):
    label: str
    uses: int
    last_used_at: str | None


class ApiToken(Token):
    name: str
    role: tokens.Role
    created_by: str
    holder: str | None


class NewToken(Token):
    token: str


class Account(BaseModel):
    email: str
    role: str
    signed_in_at: str | None


class Link(BaseModel):
    url: str


def list_enrolment_tokens(call: Call) -> list[Document]:
    """List the tokens that enrol laptops."""
    return token_documents(call.tx)


def create_enrolment_token(call: Call, args: EnrolmentTokenRequest) -> Document:
    """Make a token that enrols many laptops. It is shown only this once."""
    label = checked_reason(args.label, required=False)
    token_id, token = tokens.create_token(call.tx, call.actor, seconds_in(args.days), label)
    (made,) = (item for item in token_documents(call.tx) if item["id"] == token_id)
    return made | {"token": token}


def revoke_enrolment_token(call: Call) -> None:
    """Stop a token. Enrolled devices stay enrolled."""
    tokens.revoke_token(call.tx, call.actor, call.path["id"])


def list_api_tokens(call: Call) -> list[Document]:
    """List the tokens of this API and of SCIM."""
    return tokens.api_token_documents(call.tx)


def create_api_token(call: Call, args: ApiTokenRequest) -> Document:
    """Make a token for this API or for SCIM. It is shown only this once."""
    return tokens.create_api_token(
        call.tx, call.actor, **args.model_dump(), holder=call.caller.holder
    )


def revoke_api_token(call: Call) -> None:
    """Stop a token at once."""
    tokens.revoke_api_token(call.tx, call.actor, call.path["id"])


def take_over_api_token(call: Call) -> None:
    """Move a token to the holder of the one that calls. One that had stopped works again."""
    tokens.take_over_api_token(call.tx, call.actor, call.path["id"], call.caller.holder)


def reset_single_sign_on(call: Call) -> None:
    """Let the address go to whoever next signs in with it, and let their groups give a role."""
    single_sign_on.reset(call.tx, call.actor, call.path["email"])


def list_accounts(call: Call) -> list[Document]:
    """List who may sign in to the console."""
    return [
        {"email": row.email, "role": row.role, "signed_in_at": iso(row.signed_in_at)}
        for row in accounts.list_accounts(call.tx)
    ]


def save_account(call: Call, args: AccountRequest) -> None:
    """Add an account, or change its role."""
    accounts.save_account(call.tx, call.actor, call.path["email"], args.role)


def remove_account(call: Call) -> None:
    """Remove an account, and end its sessions."""
    accounts.remove_account(call.tx, call.actor, call.path["email"])


def create_sign_in_link(call: Call) -> Document:
    """Make a link with which the account's holder signs in once, within minutes."""
    email, holder = call.path["email"], call.caller.holder
    return {"url": sign_in_link(call.database, call.base_url, call.actor, email, holder)}


OPERATIONS = [
    Operation(
        "GET", "/enrolment-tokens", list_enrolment_tokens, list[EnrolmentToken], private=True
    ),
    Operation("POST", "/enrolment-tokens", create_enrolment_token, NewToken),
    Operation("DELETE", "/enrolment-tokens/{id}", revoke_enrolment_token),
    Operation("GET", "/api-tokens", list_api_tokens, list[ApiToken], private=True),
    Operation("POST", "/api-tokens", create_api_token, NewToken),
    Operation("DELETE", "/api-tokens/{id}", revoke_api_token),
    Operation("POST", "/api-tokens/{id}/take", take_over_api_token),
    Operation("POST", "/accounts/{email}/reset", reset_single_sign_on),
    Operation("GET", "/accounts", list_accounts, list[Account], private=True),
    Operation("PUT", "/accounts/{email}", save_account),
    Operation("DELETE", "/accounts/{email}", remove_account),
    Operation("POST", "/accounts/{email}/link", create_sign_in_link, Link),
]
