"""Running the `gpuasc` command in this process."""

from click.testing import CliRunner

from gpuasc.cli.main import main


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def threads(dev):
    """The option that gives a command the threads of this device."""
    return ["--threads=3"] * ("threads" in dev._backend.hardware)
