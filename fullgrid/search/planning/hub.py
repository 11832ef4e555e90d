"""Fetching from the Hugging Face hub, and saying plainly why it failed."""

from pathlib import Path

from fullgrid.errors import InputError, short

_LOG_IN = "run `hf auth login` or set HF_TOKEN"


class HubUnavailableError(InputError):
    """The hub gave no answer about a model, so nothing is known to be wrong with its name."""


def fetch(name: str, file: str, revision: str | None) -> Path:
    """A file's place in the hub's cache. One that is cached for a commit costs no request."""
    import huggingface_hub as hub

    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The client passes on the errors of whichever library carried the request.
        raise _explained(error, name, revision, file) from None


def file_names(name: str, commit: str) -> list[str]:
    import huggingface_hub as hub

    try:
        return [file.rfilename for file in hub.model_info(name, revision=commit, timeout=30).siblings or []]
    except Exception as error:
        raise _explained(error, name, commit, "the list of files") from None


def _explained(error: Exception, name: str, revision: str | None, what: str) -> InputError:
    from huggingface_hub import errors

    uncached = isinstance(error, errors.LocalEntryNotFoundError)
    cause = (error.__cause__ if uncached else None) or error
    status = getattr(getattr(cause, "response", None), "status_code", 0)
    detail = short(" ".join(str(cause).split()) or type(cause).__name__, 120)
    if isinstance(cause, errors.GatedRepoError):
        return InputError(f"{name} is gated: ask for access at https://huggingface.co/{name}, then {_LOG_IN}")
    if status == 429:
        return HubUnavailableError(
            f"the Hugging Face hub is limiting requests (429), so {name} could not be fetched. "
            f"Try again in a few minutes; for a higher limit, {_LOG_IN}"
        )
    if status >= 500:
        return HubUnavailableError(f"the Hugging Face hub failed ({status}) to give {name}. Try again later")
    absent = (
        f"{name!r}{f' at revision {revision}' if revision else ''} is not a local folder, "
        f"nor a model that the Hugging Face hub or its cache could give ({detail})"
    )
    if status or isinstance(error, errors.HFValidationError):
        return (HubUnavailableError if uncached else InputError)(
            f"{absent}. If it is private, {_LOG_IN}" if status in (401, 403) else absent
        )
    if uncached and what == "config.json":
        return HubUnavailableError(absent)
    return HubUnavailableError(f"could not download {what} of {name} ({detail}). Try again: whole files are kept")
