#!/usr/bin/env bash
# Packs Debian with Python into the tar file $1, so that the Dockerfile can be built with no image registry.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

unshare --mount debootstrap --variant=minbase --include=ca-certificates,libpython3-dev,python3-venv bookworm "$root"
# The build reaches the package indexes through whatever this machine trusts.
cp -r /usr/local/share/ca-certificates "$root/usr/local/share/"
chroot "$root" update-ca-certificates
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/{doc,locale}/*
tar --directory "$root" --create --file "$1.partial" .
mv "$1.partial" "$1"
