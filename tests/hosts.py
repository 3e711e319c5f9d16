"""A second host on this machine."""

import subprocess

from support import ROOT

HERE, THERE = "192.0.2.1", "192.0.2.2"  # Reserved for documentation.


class OtherHost:
    """A network namespace and a /dev/shm of its own, at the end of a virtual cable."""

    def __init__(self):
        private = "mount -t tmpfs tmpfs /dev/shm && echo && exec sleep 3600"
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", private], stdout=subprocess.PIPE
        )
        self._holder.stdout.readline()
        pid = self._holder.pid
        self.prefix = ["nsenter", f"--target={pid}", "--net", "--mount", f"--wd={ROOT}"]
        ip(f"link add near type veth peer name far netns {pid}")
        for prefix, end, address in (([], "near", HERE), (self.prefix, "far", THERE)):
            for command in (f"addr add {address}/30 dev {end}", f"link set {end} up"):
                ip(command, prefix)
            ip(f"route add 224.0.0.0/4 dev {end}", prefix)
        ip("link set lo up", self.prefix)

    def cut(self):
        ip("link set far down", self.prefix)

    def mend(self):
        ip("link set far up", self.prefix)
        ip("route add 224.0.0.0/4 dev far", self.prefix)

    def close(self):
        ip("link del near")
        self._holder.kill()
        self._holder.communicate()


def ip(command, prefix=()):
    subprocess.run([*prefix, "ip", *command.split()], check=True)
