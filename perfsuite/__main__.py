from perfsuite.cli.app import main

main()
