#!/usr/bin/env bats
# Like tests/grants/stores.bats, for toolchains that are too large for CI: tests/as user bats tests/outside/stores.bats
# Maven needs Debian's libmaven-compiler-plugin-java, libmaven-resources-plugin-java, libsurefire-java and junit4.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load ../grants/stores
load ../grants/world

go_package() {
	local module=example.org/$1
	put "$module@v1.0.0/$1.go" "package $1; const Name = \"$1\""
	put "www/$module/@v/v1.0.0.mod" "module $module"
	put "www/$module/@v/v1.0.0.info" '{"Version":"v1.0.0"}'
	python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1], "w").write(sys.argv[2])' \
		"www/$module/@v/v1.0.0.zip" "$module@v1.0.0/$1.go"
}

crate() {
	put "$1-1.0.0/Cargo.toml" $'[package]\nname = "'"$1"$'"\nversion = "1.0.0"'
	put "$1-1.0.0/src/lib.rs" "pub const NAME: &str = \"$1\";"
	tar czf "www/$1.crate" "$1-1.0.0"
	put "www/3/${1:0:1}/$1" '{"name":"'"$1"'","vers":"1.0.0","deps":[],"features":{},"cksum":"'"$(sha256sum "www/$1.crate" | cut -c-64)"'"}'
	put www/config.json '{"dl":"https://static.crates.io/{crate}.crate"}'
}

# Prints its entry in the channel's index.
conda_package() {
	local fields='"name":"'"$1"'","version":"1","build":"0","build_number":0,"depends":[],"subdir":"noarch"'
	put "conda-$1/info/index.json" "{$fields}"
	put "conda-$1/info/files" "share/$1"
	put "conda-$1/share/$1" "$1"
	mkdir -p www/own/noarch && tar -C "conda-$1" -cjf "www/own/noarch/$1-1-0.tar.bz2" info share
	echo "\"$1-1-0.tar.bz2\":{$fields,\"size\":$(stat -c %s "www/own/noarch/$1-1-0.tar.bz2"),\"md5\":\"$(md5sum "www/own/noarch/$1-1-0.tar.bz2" | cut -c-32)\"}"
}

pom() { echo "<project><modelVersion>4.0.0</modelVersion><groupId>own</groupId><artifactId>$1</artifactId><version>1</version>${2-}</project>"; }
dependency() { echo "<dependency><groupId>$1</groupId><artifactId>$2</artifactId><version>$3</version></dependency>"; }
plugin() {
	local versions=(/usr/share/maven-repo/org/apache/maven/plugins/"maven-$1-plugin"/[0-9]*)
	echo "<plugin><artifactId>maven-$1-plugin</artifactId><version>${versions[0]##*/}</version></plugin>"
}

maven_package() {
	put "www/maven2/own/$1/1/$1-1.pom" "$(pom "$1")"
	put "$1.txt" "$1"
	python3 -m zipfile -c "www/maven2/own/$1/1/$1-1.jar" "$1.txt"
}

setup_file() {
	make_registries
	for name in old new; do go_package $name && crate $name && maven_package $name; done
	put www/own/noarch/repodata.json "{\"packages\":{$(conda_package old),$(conda_package new)}}"
}

setup() { registries_setup; }

@test "go adds a package" {
	export GOPROXY=https://proxy.golang.org GONOSUMDB=example.org GOFLAGS=
	put main.go 'package main; import ("example.org/old"; "example.org/new"); func main() { println(old.Name, new.Name) }'
	adds go go go/pkg 'go mod init app; go get example.org/old@v1.0.0' 'go get example.org/new@v1.0.0; go run .'
}

@test "cargo adds a package" {
	export CARGO_HOME=~/rust CARGO_HTTP_CAINFO=~/company.pem
	mkdir ~/rustc && ln -s "$(realpath "$(command -v rustc)")" ~/rustc
	PATH=~/rustc:$PATH
	put src/lib.rs '#[test] fn names() { std::fs::write("names", [old::NAME, new::NAME].join(" ")).unwrap() }'
	adds cargo cargo rust/registry 'cargo init --lib; cargo add old; cargo fetch' 'cargo add new; cargo test --lib; cat names'
}

@test "conda adds a package" {
	export CONDA_SSL_VERIFY=~/company.pem CONDA_NUMBER_CHANNEL_NOTICES=0 CONDA_SOLVER=classic
	local options='-qy --override-channels -c https://conda.anaconda.org/own -p ./.venv'
	adds conda conda .conda/pkgs "conda create $options old" "conda install $options new; echo; cat .venv/share/{old,new} | xargs"
}

@test "maven adds a package" {
	needs keytool
	mkdir ~/.m2 && cp -rs /usr/share/maven-repo ~/.m2/repository
	keytool -importcert -noprompt -file ~/company.pem -keystore trusted -storetype jks -storepass changeit
	export MAVEN_OPTS="-Duser.home=$HOME -Djavax.net.ssl.trustStore=$PROJECT/trusted"
	local rest='<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>'
	rest+="<build><plugins>$(plugin compiler; plugin resources; plugin surefire)</plugins></build>"
	pom app "$rest<dependencies>$(dependency junit junit 4.x; dependency own old 1)</dependencies>" >pom.xml
	pom app "$rest<dependencies>$(dependency junit junit 4.x; dependency own old 1; dependency own new 1)</dependencies>" >next.xml
	put src/test/java/NamesTest.java 'public class NamesTest {
		String read(String name) { return new java.util.Scanner(getClass().getResourceAsStream(name)).next(); }
		@org.junit.Test public void names() { System.out.println(read("old.txt") + " " + read("new.txt")); } }'
	adds mvn maven .m2/repository 'mvn -q -B compile' 'cp next.xml pom.xml; mvn -q -B test 2>&1 | grep -o "old new"'
}
