"""A robot that greets whoever waves, and holds still while it cannot see.

actionstream run webcam:0 --publish tcp://127.0.0.1:5602
python examples/greet.py tcp://127.0.0.1:5602 [KEY_FILE]
"""

import sys

import stream


def robot(command: str) -> None:
    print(command, flush=True)  # your robot's interface goes here


def main(address: str, key: str | None = None) -> None:
    robot("hold")
    with stream.subscribe(address, ["start"], key=key) as feed:
        for message in feed:
            match message:
                case stream.Stale(reason=reason):
                    robot(f"hold ({reason})")
                case stream.Heartbeat():
                    robot("go on")
                case stream.Start(label="wave" | "two_hand_wave") if message in (feed.active or ()):
                    where = f" at {message.positions[0]}" if message.positions else ""
                    robot(f"greet person {message.person}{where}")


if __name__ == "__main__":
    main(*sys.argv[1:])
