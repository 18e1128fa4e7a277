# frozen_string_literal: true

require "d2o/password_file"
require_relative "htpasswd/watched_file"

# Basic authentication against a file that Apache's htpasswd wrote. A user who logs in goes on to the next handler,
# with REMOTE_USER set.
#
#   mruby.handler: |
#     require "htpasswd.rb"
#     Htpasswd.new("/etc/d2o/users", "Staff only", group_file: "/etc/d2o/groups", groups: ["staff"])
#   file.dir: /srv/staff
class Htpasswd
  include H2O::Guard

  DEFAULTS = { group_file: nil, groups: nil }.freeze

  # Some hashes take time in proportion to the password. Apache's htpasswd accepts no longer one either.
  MAX_PASSWORD_BYTES = 255

  class << self
    # Whether the password fits the hash. That is slow on purpose, so it is found out off the event loop, and a right
    # password is remembered for its client. Nil if too many are waiting: in a flood, an exception would cost too much.
    def validate(password, hash, client = "") = H2O::Crypt.match?(password, hash, client) { nil }

    def crypt_md5(password, salt) = H2O::Crypt.apr1(password, salt)

    def crypt_sha1(password) = H2O::Crypt.sha1(password)
  end

  attr_reader :realm

  def initialize(path, realm, options = {})
    group_file, groups = H2O::Options.with_defaults(options, DEFAULTS).values_at(:group_file, :groups)
    raise ArgumentError, "groups needs a group_file" if groups && !group_file
    raise ArgumentError, "groups must name a group, got nil" if options.key?(:groups) && groups.nil?
    self.path = path
    self.realm = realm
    @memberships = group_file && WatchedFile.new(File.path(group_file)) { H2O::Native::PasswordFile.groups(_1) }
    @groups = groups && H2O::Options.strings(:groups, groups).map(&:b)
  end

  def path = @users.path

  def path=(path)
    @users = WatchedFile.new(File.path(path)) { H2O::Native::PasswordFile.hashes(_1) }
  end

  def realm=(realm)
    @challenge = "Basic realm=#{H2O::Options.quoted(:realm, realm)}"
    @realm = realm
  end

  def call(env)
    return text(404, "not found") if H2O.normalize_path(env["PATH_INFO"]).include?("/.ht")

    user, password = credentials(env["HTTP_AUTHORIZATION"])
    known = password ? lookup(user, password, env) : false
    return busy(env) if known.nil?

    known ? admit(user, env) : text(401, "Authorization Required", "www-authenticate" => @challenge)
  rescue SystemCallError => e
    unreadable("password", @users, e, env)
  end

  def guard_kind = H2O::Guard::PASSWORD_CHECK

  # Whether the file has this user, with this password. Nil if that cannot be found out now.
  def lookup(user, password, env = {})
    return false if password.bytesize > MAX_PASSWORD_BYTES

    hashes = @users.value
    hash = hashes[user.b]
    # An unknown name costs as much as a known one, so that timing does not tell who has an account.
    fits = Htpasswd.validate(password, hash || hashes.first&.last || "", H2O.client_network(env))
    report_unsupported(user, hash, env) if fits == false && hash
    fits && !hash.nil?
  end

  private

  def credentials(header)
    encoded = header.to_s.b[/\ABasic +(\S+)\z/i, 1]
    encoded&.unpack1("m")&.split(":", 2)
  end

  def admit(user, env)
    return [399, { "x-fallthru-set-remote-user" => user }, []] unless @memberships

    groups = @memberships.value.fetch(user, [])
    return text(403, "Forbidden") if @groups&.none? { |wanted| groups.any? { _1.casecmp?(wanted) } }

    [399, { "x-fallthru-set-remote-user" => user, "x-fallthru-set-remote-groups" => groups.join(",") }, []]
  rescue SystemCallError => e
    unreadable("group", @memberships, e, env)
  end

  # Never the hash itself, which may be a password in plain text.
  def report_unsupported(user, hash, env)
    return if H2O::Crypt.known?(hash)
    scheme = hash[/\A(\$[\w-]{1,16}\$|\{\w{1,16}\})/] || "plain text"
    log(env, "#{path}: #{user.inspect} is denied, as #{scheme} is not a supported hash")
  end

  def busy(env)
    minute = Time.now.to_i / 60
    log(env, "too many passwords are waiting to be checked, so logins are being refused") if minute != @warned_in
    @warned_in = minute
    text(503, "Service Unavailable", "retry-after" => "1")
  end

  def unreadable(kind, file, error, env)
    log(env, "cannot read the #{kind} file #{file.path}: #{error.message}")
    text(500, "Internal Server Error")
  end

  def log(env, message) = (env["rack.errors"] || $stderr).puts(message)

  def text(status, message, headers = {})
    [status, { "content-type" => "text/plain" }.merge(headers), [message]]
  end
end
