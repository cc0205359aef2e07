"""A small Tk program with a remote control. Its lamp should turn green when it is pressed."""

import json
import queue
import socketserver
import sys
import threading
import tkinter
from pathlib import Path

from PIL import ImageGrab

LIT = "#ff0000"

root = tkinter.Tk()
root.geometry("64x48+0+0")
lamp = tkinter.Frame(root, background="#000000")
lamp.pack(fill="both", expand=True)
lamp.bind("<Button-1>", lambda _: lamp.configure(background=LIT))
orders = queue.SimpleQueue()


def obey():
    while not orders.empty():
        order, answers = orders.get()
        if order == "press":
            lamp.event_generate("<Button-1>")
        root.update()
        root.winfo_pointerxy()  # a round trip, after which the X server has drawn
        if order == "shoot":
            ImageGrab.grab((0, 0, 64, 48)).convert("RGB").save("shot.ppm")
        answers.put({"colour": lamp["background"]})
    root.after(10, obey)


class Remote(socketserver.StreamRequestHandler):
    def handle(self):
        orders.put((self.rfile.readline().decode().strip(), answers := queue.SimpleQueue()))
        self.wfile.write(json.dumps(answers.get()).encode() + b"\n")


lamp.wait_visibility()
root.update()
if "--check" in sys.argv:
    lamp.event_generate("<Button-1>")
    is_green = lamp["background"] == "#00ff00"
    print("PASS the lamp turns green" if is_green else f"FAIL the lamp turns {lamp['background']}")
    sys.exit(not is_green)
server = socketserver.TCPServer(("127.0.0.1", 0), Remote)
threading.Thread(target=server.serve_forever, daemon=True).start()
Path("port").write_text(str(server.server_address[1]))
print("ready", flush=True)
obey()
root.mainloop()
