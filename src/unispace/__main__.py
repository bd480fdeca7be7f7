from unispace.cli import main

main()
