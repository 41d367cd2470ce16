from gpuasc.cli.main import main

main(prog_name="gpuasc")
