#!/usr/bin/env bats
# The package managers of node and Python. Those that take longer are in tests/outside/stores.bats.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load stores
load world

npm_package() {
	put package/package.json '{"name":"'"$1"'","version":"1.0.0"}'
	put package/index.js "module.exports = '$1';"
	mkdir -p "www/$1.files" && tar czf "www/$1.files/$1-1.0.0.tgz" package
	put "www/$1" '{"name":"'"$1"'","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},"versions":{"1.0.0":
		{"name":"'"$1"'","version":"1.0.0","dist":{"tarball":"https://registry.npmjs.org/'"$1.files/$1"'-1.0.0.tgz",
		"integrity":"sha512-'"$(openssl dgst -sha512 -binary "www/$1.files/$1-1.0.0.tgz" | base64 -w0)"'"}}}}'
}

python_package() {
	put "$1-1.dist-info/METADATA" $'Metadata-Version: 2.1\nName: '"$1"$'\nVersion: 1'
	put "$1-1.dist-info/WHEEL" $'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any'
	put "$1-1.dist-info/RECORD" "$1.py,,"
	put "$1.py" "name = '$1'"
	python3 -m zipfile -c "www/$1-1-py3-none-any.whl" "$1-1.dist-info" "$1.py"
	put "www/simple/$1/index.html" "<a href='https://files.pythonhosted.org/$1-1-py3-none-any.whl'>$1-1-py3-none-any.whl</a>"
}

setup_file() {
	make_registries
	for name in old new; do npm_package $name && python_package $name; done
}

setup() { registries_setup; }

NODE_TEST='node -p "require(\"old\") + \" \" + require(\"new\")"'
PYTHON_TEST='python3 -c "import old, new; print(old.name, new.name)"'

@test "npm adds a package" {
	echo {} >package.json
	adds npm npm .npm/_cacache 'npm install old' "rm -r node_modules; npm install new; $NODE_TEST"
}

@test "pnpm adds a package" {
	echo {} >package.json
	adds pnpm npm .local/share/pnpm/store 'pnpm add old' "pnpm add new; $NODE_TEST"
}

@test "Yarn 4 adds a package" {
	echo {} >package.json
	adds yarn npm .yarn/berry 'yarn add old' "yarn add new; yarn $NODE_TEST"
}

@test "bun adds a package" {
	echo {} >package.json
	adds bun npm .bun/install/cache 'bun add old' "rm -r node_modules; bun add new; $NODE_TEST"
}

@test "pip adds a package" {
	PATH=/usr/bin:$PATH # and not a shim into the real home
	adds pip pip .cache/pip 'mkdir -p ~/.cache/pip; pip install --disable-pip-version-check -t .venv old' \
		"pip install --disable-pip-version-check -t .venv new; PYTHONPATH=.venv $PYTHON_TEST"
}

@test "uv adds a package" {
	adds uv pip .cache/uv 'uv init --bare; uv add old' "uv add new; uv run $PYTHON_TEST"
}

@test "a host that is refused to npx is named, even while an agent's own checks are not" {
	needs npx
	config '[network]' 'domain = site.test' 'ignore-at-start = registry.npmjs.org'
	run ! quietly -- npm view --silent new
	lacks "$output" 'agentwrap: refused'
	run ! quietly -- npx --silent --yes new
	contains "$output" 'agentwrap: refused a connection to registry.npmjs.org'
}
