# frozen_string_literal: true

# Basic authentication against a file that Apache's htpasswd wrote. A user who logs in goes on to the next handler,
# with REMOTE_USER set.
#
#   mruby.handler: |
#     require "htpasswd.rb"
#     Htpasswd.new("/etc/d2o/users", "Staff only")
#   file.dir: /srv/staff
class Htpasswd
  include H2O::Guard

  # Some hashes take time in proportion to the password. Apache's htpasswd accepts no longer one either.
  MAX_PASSWORD_BYTES = 255

  class << self
    # Whether the password fits the hash. Every scheme but SHA-1 is slow on purpose, so those run off the event loop.
    def validate(password, hash)
      return H2O::Crypt.match?(password, hash) if hash.start_with?("{SHA}")
      H2O.offload { H2O::Crypt.match?(password, hash) }
    end

    def crypt_md5(password, salt) = H2O::Crypt.apr1(password, salt)

    def crypt_sha1(password) = H2O::Crypt.sha1(password)
  end

  attr_accessor :path, :realm

  def initialize(path, realm)
    raise ArgumentError, "the realm must be one line of text, got #{realm.inspect}" if realm.to_s.match?(/[[:cntrl:]]/)
    @path = path
    @realm = realm
  end

  def call(env)
    return text(404, "not found") if H2O.normalize_path(env["PATH_INFO"]).include?("/.ht")

    user, password = credentials(env["HTTP_AUTHORIZATION"])
    return [399, { "x-fallthru-set-remote-user" => user }, []] if password && lookup(user, password, env["rack.errors"])

    challenge
  rescue SystemCallError => e
    (env["rack.errors"] || $stderr).puts "cannot read the password file #{path}: #{e.message}"
    text(500, "Internal Server Error")
  end

  def guard_kind = H2O::Guard::PASSWORD_CHECK

  # Whether the file has this user, with this password.
  def lookup(user, password, errors = nil)
    return false if password.bytesize > MAX_PASSWORD_BYTES

    hashes = read_hashes
    hash = hashes[user.b]
    if hash && !H2O::Crypt.known?(hash)
      (errors || $stderr).puts "#{path}: #{user.inspect} is denied, as #{scheme_of(hash)} is not a supported hash"
      return false
    end
    # An unknown name costs as much as a known one, so that timing does not tell who has an account.
    Htpasswd.validate(password, hash || hashes.each_value.first || "") && !hash.nil?
  end

  private

  def credentials(header)
    encoded = header.to_s.b[/\ABasic +(\S+)\z/i, 1]
    encoded&.unpack1("m")&.split(":", 2)
  end

  # The file is read at every attempt, as its timestamp can miss a change. It is parsed only when it differs.
  def read_hashes
    content = File.binread(path)
    parsed = @parsed
    parsed = @parsed = [content, parse(content)] unless parsed&.first == content
    parsed.last
  end

  def parse(content)
    lines = content.delete_prefix("\uFEFF".b).split(/[\r\n]+/).map(&:strip).grep(/\A[^#].*:/)
    # Of two lines for one user the first counts, as in Apache. A third field is a comment.
    lines.reverse.to_h { |line| line.split(":", 3).first(2).map(&:strip) }
  end

  # Never the hash itself, which may be a password in plain text.
  def scheme_of(hash) = hash[/\A(\$[\w-]{1,16}\$|\{\w{1,16}\})/] || "plain text"

  def challenge
    quoted = realm.to_s.gsub(/["\\]/) { "\\#{_1}" }
    text(401, "Authorization Required", "www-authenticate" => %(Basic realm="#{quoted}"))
  end

  def text(status, message, headers = {})
    [status, { "content-type" => "text/plain" }.merge(headers), [message]]
  end
end
