from gistdex.cli import main

main()
