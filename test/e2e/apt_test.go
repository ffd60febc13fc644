//go:build linux

package e2e

// offerUpdates gives a host two packages, and a repository on its own disk with newer ones: a
// kernel, whose installation runs a command, and Azure's guest agent.
func (n node) offerUpdates(postinst string) {
	n.sh(`mkdir -p /srv/updates; cd /srv/updates
pack() {
  mkdir -p src/DEBIAN
  printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: a stand-in\n' $1 $2 >src/DEBIAN/control
  printf '#!/bin/sh\n%s\n' "$3" >src/DEBIAN/postinst; chmod 755 src/DEBIAN/postinst
  dpkg-deb --build src $1_$2.deb
}
for name in lab-kernel walinuxagent; do
  pack $name 1 ''; dpkg --install ${name}_1.deb
  pack $name 2 '` + postinst + `'
  { cat src/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' ${name}_2.deb $(stat -c %s ${name}_2.deb) $(sha256sum <${name}_2.deb | cut -c-64); } >>Packages
done
rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/updates ./' >/etc/apt/sources.list`)
}

// withoutNft makes an image that lacks nft. apt-get finds it in a repository on the host's own
// disk, beside a newer version of the guest agent than the one that is installed.
const withoutNft = `mkdir -p /srv/repository; cd /srv; : >repository/Packages
	pack() {
		mkdir -p $1/DEBIAN
		printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: test\nDescription: test\n' $1 $2 >$1/DEBIAN/control
		dpkg-deb --build $1 repository/$1.deb
	}
	offer() {
		pack $1 $2; cd repository
		{ cat ../$1/DEBIAN/control; echo Filename: ./$1.deb; echo Size: $(stat -c %s $1.deb); echo SHA256: $(sha256sum <$1.deb | cut -c-64); echo; } >>Packages
		cd ..
	}
	pack walinuxagent 1; dpkg --install repository/walinuxagent.deb; offer walinuxagent 2
	mkdir -p nftables/usr/sbin; mv /usr/sbin/nft nftables/usr/sbin; offer nftables 99
	rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] file:/srv/repository ./' >/etc/apt/sources.list`
