"""The `sayso` command, in which any blocking call on the event loop raises once the server is up."""

from blockbuster import BlockBuster

from sayso.cli import main
from sayso.server import listener

serve = listener.serve


async def watched_serve(api, reserved, on_ready, *rest):
    watch = BlockBuster()

    def start_watching():
        on_ready()
        watch.activate()

    await serve(api, reserved, start_watching, *rest)
    watch.deactivate()


listener.serve = watched_serve
main()
