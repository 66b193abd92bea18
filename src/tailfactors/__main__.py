from tailfactors.cli.main import main

main()
