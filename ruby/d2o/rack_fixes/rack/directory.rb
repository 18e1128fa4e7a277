# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/directory")

Rack::Directory.prepend(Module.new do
  # CVE-2026-22860: "/srv/www-private" is not inside "/srv/www". Rack refuses the parent of the root by itself.
  def check_forbidden(path_info)
    inside = File.join(File.expand_path(File.join(root, path_info)), "").start_with?(File.join(root, ""))
    super(inside ? path_info : "/..")
  end
end)

Rack::Directory::DirectoryBody.prepend(Module.new do
  # CVE-2026-34763: Rack uses the root as a pattern to cut it from the title, and shows it if it has a "+" or a "(".
  def each
    yield format(Rack::Directory::DIR_PAGE_HEADER, *[Rack::Utils.escape_html(path.delete_prefix(root))] * 2)
    names = Dir.children(path).reject { _1.start_with?(".") }
    names.unshift("..") if path.chomp("/") != root
    names.filter_map(&files).each { |url, *cells| yield row(url, cells) }
    yield Rack::Directory::DIR_PAGE_FOOTER
  end

  private

  # CVE-2026-25500: the link to a file named "javascript:..." must not have a scheme.
  def row(url, cells) = Rack::Directory::DIR_FILE % DIR_FILE_escape([url.start_with?("/") ? url : "./#{url}", *cells])
end)
