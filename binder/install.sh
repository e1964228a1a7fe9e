#!/bin/sh
# As root on Debian 12: install what build.sh made under /opt/kconc, for the user $1 with id $2.
set -eu
built=$(cd "$(dirname "$0")" && pwd)
user=$1
venv=/opt/kconc/venv
export DEBIAN_FRONTEND=noninteractive KCONC_CACHE=/opt/kconc/cache
umask 022

useradd --create-home --shell /bin/bash --uid "$2" "$user"
apt-get update
apt-get install -y --no-install-recommends ca-certificates python3-venv
python3 -m venv "$venv"
# repo2docker starts `jupyter notebook`, and a hub `jupyterhub-singleuser`.
"$venv/bin/pip" install --no-cache-dir "$built"/*.whl notebook jupyterhub
mkdir -p "$venv/etc/jupyter"
cp -R "$built/jupyter_lab_config.json" "$built/labconfig" "$venv/etc/jupyter"

install=$("$venv/bin/python" -c 'from kconc_lab.building import tools
print(tools.install_command(tools.TO_RUN))')
$install
apt-get clean
rm -rf /var/lib/apt/lists/*
"$venv/bin/kconc" kernel import "$built/kernel.zip"

# As the user, so that an image in which no guest boots fails to build.
runuser -u "$user" -- sh -ec '
	cd
	cp -R "$1/examples" .
	"$2" lab --copy-only .
	"$2" doctor
	"$2" guest start trial
	"$2" guest stop trial
' - "$built" "$venv/bin/kconc"
rm -rf "/tmp/kconc-lab-$2"
