from diatlas.cli import main

main()
