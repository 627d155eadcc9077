"""What an import passes over in a folder."""


def is_hidden(name: str, *, is_folder: bool) -> bool:
    """lm-eval names a folder after the model's path, so the results of `./model` are in `.__model`."""
    return name.startswith(".") and not (is_folder and "__" in name)
