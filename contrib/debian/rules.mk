# make dist, the source archive; and make deb, a Debian package of that archive. Both are left in $(BUILD).
DIST = agentwrap-$(VERSION)
DEB_TREE = $(BUILD)/deb/$(DIST)

# In a checkout, the archive has the tracked files as they stand, dated as the latest commit. Unpacking keeps that
# date, so an archive made from an archive is the same again.
DIST_TIME = $(or $(SOURCE_DATE_EPOCH),$(shell $(if $(wildcard .git),git log -1 --format=%ct,stat -c %Y Makefile)))
DIST_FILES = $(if $(wildcard .git),git ls-files -z,find . \( -samefile $(BUILD) -o -path ./build -o -path ./debian \) \
	-prune -o ! -type d -printf '%P\0')

.PHONY: dist deb

dist:
	@mkdir -p $(BUILD)
	$(DIST_FILES) >$(BUILD)/dist.list
	LC_ALL=C sort -z -o $(BUILD)/dist.list $(BUILD)/dist.list
	tar -c -f $(BUILD)/$(DIST).tar --format=ustar --owner=0 --group=0 --numeric-owner --mode=a-st,u=rwX,go=rX \
		--mtime=@$(DIST_TIME) --hard-dereference --transform='s,^,$(DIST)/,S' --null -T $(BUILD)/dist.list
	gzip -9 -n -f $(BUILD)/$(DIST).tar
	@rm $(BUILD)/dist.list

# The package has Debian's layout, whatever this make was told.
deb: dist
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -x -p -f $(BUILD)/$(DIST).tar.gz --no-same-owner -C $(BUILD)/deb
	cp $(BUILD)/$(DIST).tar.gz $(BUILD)/deb/agentwrap_$(VERSION).orig.tar.gz
	cp -R -p $(DEB_TREE)/contrib/debian $(DEB_TREE)/debian && rm $(DEB_TREE)/debian/rules.mk
	printf 'agentwrap (%s-1) unstable; urgency=medium\n\n  * Package version %s.\n\n -- %s  %s\n' $(VERSION) $(VERSION) \
		"$$(sed -n 's/^Maintainer: //p' contrib/debian/control)" "$$(date -u -R -d @$(DIST_TIME))" \
		>$(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && unset MAKEFLAGS MAKELEVEL BINDIR LIBEXECDIR MANDIR DATADIR BASHCOMPDIR FISHCOMPDIR && \
		dpkg-buildpackage --build=binary --no-sign
	mv $(BUILD)/deb/*.deb $(BUILD)
