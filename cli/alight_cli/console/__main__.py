from alight_cli.console.node import main

main()
