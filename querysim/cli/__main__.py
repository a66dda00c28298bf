from querysim.cli.main import main

main()
