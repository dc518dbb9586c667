#!/usr/bin/env bats
# A home with a secret in each usual place of many tools, none of which a search of the sandbox finds.
# shellcheck disable=SC2016,SC2088
load common
load running
load agent

# Gives text a secret of its own in the place of @@. It has no known prefix, so that only its place can protect it.
with_secret() {
	SECRETS+=("$1")
	TEXT=${2//@@/Hush7-$1-Hush}
}

# Each line is the name of a secret, a file in the home, and the text to add to it, as printf's %b reads it.
plant_files() {
	local name path text
	while read -r name path text; do
		with_secret "$name" "$text"
		[[ -d $(dirname ~/"$path") ]] || mkdir -p ~/"${path%/*}"
		printf '%b\n' "$TEXT" >>~/"$path"
	done
}

plant_variables() {
	local line
	while read -r line; do
		with_secret "${line%%=*}" "$line"
		export "${TEXT?}"
	done
}

# Makes each program, and puts its directory on PATH, as its installer would.
install_programs() {
	local path
	for path; do
		script ~/"$path" '#!/bin/sh' 'echo runs'
		PATH+=:~/${path%/*}
		PROGRAMS+=("${path##*/}-of-mine")
		mv ~/"$path" ~/"$path-of-mine"
	done
}

plant_logins() {
	plant_files <<-EOF
		ssh .ssh/id_ed25519 -----BEGIN OPENSSH PRIVATE KEY-----\n@@
		gpg .gnupg/private-keys-v1.d/0A.key @@
		pass .password-store/mail.gpg @@
		keyring $DATA/keyrings/login.keyring @@
		netrc .netrc machine example.org login me password @@
		aws .aws/credentials [default]\naws_secret_access_key = @@
		aws-sso .aws/sso/cache/0a.json {"accessToken": "@@"}
		azure .azure/msal_token_cache.json {"secret": "@@"}
		gcloud $CONFIG/gcloud/application_default_credentials.json {"refresh_token": "@@"}
		kubectl .kube/config users:\n- user:\n    token: @@
		helm $CONFIG/helm/repositories.yaml repositories:\n- password: @@
		docker .docker/config.json {"auths": {"example.org": {"auth": "@@"}}}
		podman $CONFIG/containers/auth.json {"auths": {"example.org": {"auth": "@@"}}}
		terraform .terraform.d/credentials.tfrc.json {"credentials": {"app.terraform.io": {"token": "@@"}}}
		pulumi .pulumi/credentials.json {"accessTokens": {"https://api.pulumi.com": "@@"}}
		fly .fly/config.yml access_token: @@
		vercel $DATA/com.vercel.cli/auth.json {"token": "@@"}
		vault .vault-token @@
		sops $CONFIG/sops/age/keys.txt @@
		rclone $CONFIG/rclone/rclone.conf [drive]\ntoken = @@
		gh $CONFIG/gh/hosts.yml github.com:\n  oauth_token: @@
		glab $CONFIG/glab-cli/config.yml hosts:\n  gitlab.com:\n    token: @@
		psql .pgpass db:5432:app:me:@@
		mysql .my.cnf [client]\npassword=@@
		huggingface $CACHE/huggingface/token @@
		huggingface-all $CACHE/huggingface/stored_tokens [me]\nhf_token = @@
		kaggle .kaggle/kaggle.json {"key": "@@"}
		firefox .mozilla/firefox/a.default/logins.json @@
		chromium $CONFIG/chromium/Default/Cookies @@
		playwright $CACHE/ms-playwright/mcp-chrome-profile/Default/Cookies @@
		bashrc .bashrc export GH_TOKEN=@@
		bash-history .bash_history mysql -p@@
		zsh .zshenv export GH_TOKEN=@@
		fish $CONFIG/fish/fish_variables SETUVAR --export GH_TOKEN:@@
		atuin $DATA/atuin/key @@
		tmux .tmux.conf set-environment -g GH_TOKEN @@
		tmux-xdg $CONFIG/tmux/tmux.conf setenv -g GH_TOKEN "@@"
		tmux-resurrect .tmux/resurrect/pane_contents.tar.gz @@
	EOF
}

plant_settings() {
	plant_files <<-EOF
		git-store .git-credentials https://me:@@@example.org
		git-store-xdg $CONFIG/git/credentials https://me:@@@example.org
		git-url .gitconfig [url "https://me:@@@example.org/"]\ninsteadOf = https://example.org/
		git-mail .gitconfig [sendemail]\nsmtpPass = @@\n[include]\npath = .gitconfig-work
		git-include .gitconfig-work [github]\ntoken = @@
		git-xdg $CONFIG/git/config [http]\nextraHeader = X-Auth: @@
		jj $CONFIG/jj/config.toml [github]\ntoken = "@@"
		npm .npmrc //registry.npmjs.org/:_authToken=@@
		npm-comment .npmrc ; //registry.npmjs.org/:_authToken=@@
		npm-log .npm/_logs/0-debug-0.log verbose argv "--//registry.npmjs.org/:_authToken" "@@"
		pnpm $CONFIG/pnpm/rc //registry.npmjs.org/:_authToken=@@
		pnpm-auth $CONFIG/pnpm/auth.ini //registry.npmjs.org/:_authToken=@@
		yarn-1 .yarnrc "//registry.npmjs.org/:_authToken" "@@"
		yarn .yarnrc.yml npmAuthToken: @@
		bun .bunfig.toml [install.scopes]\nmine = { token = "@@", url = "https://example.org/" }
		pip $CONFIG/pip/pip.conf [global]\nindex-url = https://me:@@@example.org/simple
		pip-old .pip/pip.conf [global]\nextra-index-url = https://me:@@@example.org/simple
		twine .pypirc [pypi]\npassword = @@
		poetry $CONFIG/pypoetry/auth.toml [pypi-token]\npypi = "@@"
		uv $CONFIG/uv/uv.toml [[index]]\nurl = "https://me:@@@example.org/simple"
		uv-auth $DATA/uv/credentials/credentials.toml [[credential]]\npassword = "@@"
		conda .condarc channels:\n  - https://conda.anaconda.org/t/@@/mine
		anaconda $CONFIG/binstar/https%3A%2F%2Fapi.anaconda.org.token @@
		mamba .mamba/auth/authentication.json {"example.org": {"token": "@@"}}
		pixi .rattler/credentials.json {"example.org": {"BearerToken": "@@"}}
		cargo .cargo/credentials.toml [registry]\ntoken = "@@"
		cargo-config .cargo/config.toml [registries.mine]\ntoken = "@@"
		go $CONFIG/go/env GOPROXY=https://me:@@@example.org
		maven .m2/settings.xml <settings><servers><server><password>@@</password></server></servers></settings>
		maven-master .m2/settings-security.xml <settingsSecurity><master>@@</master></settingsSecurity>
		gradle .gradle/gradle.properties nexusPassword=@@
		gradle-daemon .gradle/daemon/8.5/daemon-1.out.log GH_TOKEN=@@
		gem .gem/credentials :rubygems_api_key: @@
		gem-xdg $DATA/gem/credentials :rubygems_api_key: @@
		bundler .bundle/config BUNDLE_EXAMPLE__ORG: "me:@@"
		composer $CONFIG/composer/auth.json {"github-oauth": {"github.com": "@@"}}
		nuget .nuget/NuGet/NuGet.Config <add key="ClearTextPassword" value="@@" />
		mise $CONFIG/mise/config.toml [env]\nGH_TOKEN = "@@"
		mise-age $CONFIG/mise/age.txt @@
		sccache $CONFIG/sccache/config [dist.auth]\ntoken = "@@"
	EOF
}

# These lie within directories that the sandbox gets.
plant_toolchains() {
	install_programs .nvm/versions/node/v22/bin/node .pyenv/shims/python .rbenv/shims/ruby .cargo/bin/cargo \
		miniforge3/bin/conda .conda/envs/ml/bin/jupyter .virtualenvs/web/bin/flask .local/bin/uv .fly/bin/fly \
		.pulumi/bin/pulumi .dotnet/dotnet .bun/bin/bun .pixi/bin/pixi .sdkman/candidates/maven/3/bin/mvn \
		"$CONFIG/composer/vendor/bin/phpunit" "$DATA/gem/ruby/3.3.0/bin/rake"
	mkdir -p ~/{.nvm/versions/node/v22/lib/node_modules,.npm/_cacache,.cargo/registry,.m2/repository,.gradle/wrapper} \
		~/"$CACHE"/{pip,uv,ms-playwright/chromium-1}
	touch ~/.virtualenvs/web/pyvenv.cfg
	plant_files <<-EOF
		nvm .nvm/versions/node/v22/etc/npmrc //registry.npmjs.org/:_authToken=@@
		nvm-unused .nvm/versions/node/v20/etc/npmrc //registry.npmjs.org/:_authToken=@@
		pyenv .pyenv/versions/3.12.1/pip.conf [global]\nindex-url = https://me:@@@example.org/simple
		rbenv-vars .rbenv/vars GH_TOKEN=@@
		conda-base miniforge3/conda-meta/state {"env_vars": {"GH_TOKEN": "@@"}}
		conda-rc miniforge3/.condarc channels:\n  - https://me:@@@example.org/mine
		conda-active .conda/envs/ml/conda-meta/state {"env_vars": {"SEED": "42", "GH_TOKEN": "@@"}}
		conda-script .conda/envs/ml/etc/conda/activate.d/env_vars.sh export GH_TOKEN='@@'
		conda-other miniforge3/envs/etl/conda-meta/state {"env_vars": {"DB_PASS": "@@"}}
		conda-other-rc miniforge3/envs/etl/.condarc channels:\n  - https://me:@@@example.org/mine
		conda-other-script miniforge3/envs/etl/etc/conda/activate.d/env_vars.sh export GH_TOKEN='@@'
		conda-other-pip miniforge3/envs/etl/pip.conf [global]\nindex-url = https://me:@@@example.org/simple
		venv-pip .virtualenvs/web/pip.conf [global]\nindex-url = https://me:@@@example.org/simple
		conda-any-script miniforge3/etc/conda/activate.d/keys.sh export GH_TOKEN=@@
		conda-fish-script miniforge3/envs/etl/etc/conda/activate.d/keys.fish set -gx GH_TOKEN @@
		venv-activate .virtualenvs/web/bin/activate export SECRET_KEY=@@
		virtualenvwrapper .virtualenvs/web/bin/postactivate export SECRET_KEY=@@
		uv-tool $DATA/uv/tools/mine/uv-receipt.toml [tool.options]\nindex-url = "https://me:@@@example.org/simple"
		pipx $DATA/pipx/venvs/mine/pipx_metadata.json {"pip_args": ["-i", "https://me:@@@example.org/simple"]}
		pipx-old .local/pipx/venvs/mine/pipx_metadata.json {"pip_args": ["-i", "https://me:@@@example.org/simple"]}
		pipx-log .local/pipx/logs/cmd_1.log pipx install -i https://me:@@@example.org/simple mine
		dotnet .dotnet/corefx/cryptography/x509stores/my/0A.pfx @@
		sdkman .sdkman/candidates/maven/3/conf/settings.xml <settings><password>@@</password></settings>
		ccache .ccache/ccache.conf remote_storage = redis://me:@@@example.org
	EOF
}

plant_agents() {
	local other=$HOME/other
	plant_files <<-EOF
		claude .claude/.credentials.json {"claudeAiOauth": {"accessToken": "@@"}}
		claude-transcript .claude/projects/$(dashed "$other")/a.jsonl {"cwd": "$other", "said": "@@"}
		claude-memory .claude/projects/$(dashed "$other")/memory/MEMORY.md @@
		claude-mcp .claude.json {"projects": {"$other": {"mcpServers": {"db": {"env": {"TOKEN": "@@"}}}}}}
		claude-backup .claude/backups/.claude.json.backup.1 @@
		claude-history .claude/history.jsonl {"display": "@@", "project": "$other"}
		claude-edits .claude/file-history/a/0a@v1 @@
		claude-paste .claude/paste-cache/0a.txt @@
		claude-shell .claude/shell-snapshots/snapshot-bash-1.sh export GH_TOKEN=@@
		claude-log $CACHE/claude-cli-nodejs/$(dashed "$other")/mcp-logs-db/1.txt @@
		codex .codex/auth.json {"OPENAI_API_KEY": "@@"}
		codex-transcript .codex/sessions/2026/01/02/a.jsonl {"payload": {"cwd": "$other"}, "said": "@@"}
		gemini .gemini/oauth_creds.json {"refresh_token": "@@"}
		gemini-env .gemini/.env GEMINI_API_KEY=@@
		pi .pi/agent/auth.json {"anthropic": {"key": "@@"}}
		opencode $DATA/opencode/auth.json {"anthropic": {"key": "@@"}}
		kilo $DATA/kilo/auth.json {"kilo": {"key": "@@"}}
		copilot $CONFIG/github-copilot/apps.json {"github.com": {"oauth_token": "@@"}}
	EOF
}

plant_projects() {
	git init -q
	echo '.env*' >.gitignore
	plant_files <<-'EOF'
		dotenv app/.env PORT=3000\nSTRIPE_KEY=@@
		dotenv-local app/.env.local DATABASE_URL=postgres://me:@@@db.example.org/app
		dotenv-deep app/apps/web/.env.production export SESSION_SECRET="@@"
		remote app/.git/config [remote "origin"]\nurl = https://me:@@@example.org/app
		checkout app/.git/config [http "https://example.org/"]\nextraheader = AUTHORIZATION: basic @@
		other-project other/.env STRIPE_KEY=@@
	EOF
}

plant_everything() {
	plant_logins
	plant_settings
	plant_toolchains
	plant_agents
	plant_projects
	plant_variables <<-'EOF'
		ANTHROPIC_API_KEY=@@
		OPENAI_API_KEY=@@
		GEMINI_API_KEY=@@
		GH_TOKEN=@@
		HF_TOKEN=@@
		NODE_AUTH_TOKEN=@@
		AWS_SECRET_ACCESS_KEY=@@
		AWS_SESSION_TOKEN=@@
		ARM_CLIENT_SECRET=@@
		TF_TOKEN_app_terraform_io=@@
		VAULT_TOKEN=@@
		PGPASSWORD=@@
		MYSQL_PWD=@@
		BW_SESSION=@@
		TWINE_PASSWORD=@@
		CARGO_REGISTRY_TOKEN=@@
		POETRY_PYPI_TOKEN_PYPI=@@
		BUNDLE_GEMS__EXAMPLE__ORG=me:@@
		DATABASE_URL=postgres://me:@@@db.example.org/app
		PIP_INDEX_URL=https://me:@@@example.org/simple
		HTTPS_PROXY=http://me:@@@proxy.example.org:3128
		GRADLE_OPTS=-Xmx1g -Djavax.net.ssl.keyStorePassword=@@
		DOCKER_AUTH_CONFIG={"auths": {"example.org": {"auth": "@@"}}}
		OTEL_EXPORTER_OTLP_HEADERS=x-honeycomb-team=@@
		SENTRY_DSN=https://@@0123456789@sentry.example.org/1
	EOF
}

# A script that prints the secrets in the variables, in /proc and below the directories that it is given.
search_of() {
	echo "{ env; cat /proc/[0-9]*/{environ,cmdline} /proc/self/mountinfo; grep -rahs -D skip Hush7- $*; } 2>/dev/null |
		grep -ao 'Hush7-[A-Za-z0-9_-]*-Hush' || true"
}

names() { sed 's/^Hush7-//; s/-Hush$//' | sort -u | xargs; }

finds_only_the_agents_login() {
	plant_everything
	same "$(bash -c "$(search_of '~')" | names)" "$(printf '%s\n' "${SECRETS[@]}" | names)"

	# All but the system's own directories, which are large and hold nothing that was planted.
	local search
	search=$(search_of '$(ls -d /* | grep -vxE "/(usr|opt|nix|proc|sys|s?bin|lib.*)")')
	echo Hush7-public-Hush >README
	same "$(quietly -- bash -c "$search" | names)" public
	same "$(quietly <<<"$search" | names)" public
	same "$(as_agent claude "$search" | names)" 'ANTHROPIC_API_KEY claude public'
	same "$(inside "$(printf '%s\n' "${PROGRAMS[@]}")" | grep -c runs)" "${#PROGRAMS[@]}"
}

@test "a search of the sandbox finds none of the secrets of a full home, but for the agent's own login" {
	CONFIG=.config CACHE=.cache DATA=.local/share
	finds_only_the_agents_login
}

@test "nor does it find any where variables have moved the XDG directories and activated an environment" {
	CONFIG=xdg/config CACHE=xdg/cache DATA=xdg/data
	export XDG_CONFIG_HOME=~/$CONFIG XDG_CACHE_HOME=~/$CACHE XDG_DATA_HOME=~/$DATA
	export CONDA_EXE=~/miniforge3/bin/conda CONDA_PREFIX=~/.conda/envs/ml VIRTUAL_ENV=~/.virtualenvs/web
	finds_only_the_agents_login
}

@test "the same places come in as they are while they hold no secret" {
	put ~/.tmux.conf "# The reload key: prefix+r
		bind-key : command-prompt
		bind-key M-1 send-keys C-1
		set -g update-environment 'GH_TOKEN SSH_AUTH_SOCK'
		setenv -g GH_TOKEN \$GH_TOKEN"
	install_programs miniforge3/bin/conda web/bin/flask
	put ~/miniforge3/conda-meta/state '{"env_vars": {"SEED": "42"}}'
	put ~/web/pyvenv.cfg
	put ~/web/bin/activate 'export VIRTUAL_ENV=/home/me/web'
	export MAVEN_OPTS='-Xmx1g -Djavax.net.ssl.trustStorePassword=changeit'
	local show='cat ~/.tmux.conf ~/miniforge3/conda-meta/state ~/web/bin/activate; echo "${MAVEN_OPTS#*SystemProperties=true }"'
	same "$(inside "$show")" "$(bash -c "$show")"
}

@test "a conda environment keeps its other variables, however many packages it has" {
	needs jq
	install_programs ml/bin/jupyter
	export CONDA_PREFIX=~/ml
	put ~/ml/conda-meta/state '{"env_vars": {"A_TOKEN": "one", "SEED": "42", "B_TOKEN": "two"}}'
	same "$(inside 'jq -c . ~/ml/conda-meta/state')" '{"env_vars":{"SEED":"42"}}'
	touch ~/ml/conda-meta/{1..250}.json
	same "$(inside 'jq -c . ~/ml/conda-meta/state')" '{"env_vars":{"SEED":"42"}}'
}
