# frozen_string_literal: true

require "digest"

class OIDC
  # What a browser keeps for us, encrypted: its session, and the logins that it has begun. The methods that write
  # return values for set-cookie.
  class Cookies
    MIN_SECRET_BYTES = 32

    # Browsers drop a cookie of more than 4,096 bytes, so a large session takes several.
    PART_BYTES = 3800
    MAX_PARTS = 4
    PART_NAMES = Array.new(MAX_PARTS, &:to_s).freeze

    # Each tab may be in the middle of a login.
    MAX_LOGINS = 4
    LOGIN_SECONDS = 600

    # The block makes what a decrypted session has under :identity from its claims, once for each cookie.
    def initialize(options, &identify)
      secret = options[:secret]
      unless secret.is_a?(String) && secret.bytesize >= MIN_SECRET_BYTES
        raise ArgumentError, "secret must have at least #{MIN_SECRET_BYTES} bytes; `openssl rand -hex 32` makes one"
      end

      client = options.values_at(:issuer, :client_id, :redirect_uri).join(" ")
      @sessions, @logins = %w[session login].map { H2O::Native::Encryptor.derive(secret, "oidc #{_1} #{client}") }
      secure = options[:redirect_uri].start_with?("https:")
      # With this prefix, no other host of the domain can plant the cookie.
      @prefix = "#{"__Host-" if secure}oidc-#{Digest::SHA256.hexdigest(client)[0, 8]}-"
      @identify = identify
      @attributes = "Path=/; HttpOnly; SameSite=Lax#{"; Secure" if secure}"
    end

    def session(env) = decrypt_session(sent(env).values_at(*PART_NAMES).take_while(&:itself).join)

    def keep_session(env, session)
      parts = encrypt_session(session).scan(/.{1,#{PART_BYTES}}/o)
      raise "the claims of this user do not fit in #{MAX_PARTS} cookies; ask for fewer scopes" if parts.size > MAX_PARTS

      seconds = (session["ends_at"] - Time.now.to_f).ceil
      kept = parts.zip(PART_NAMES).map { |part, name| cookie(name, part, seconds) }
      kept + (PART_NAMES.drop(parts.size) & sent(env).keys).map { expired(_1) }
    end

    def drop_session = PART_NAMES.map { expired(_1) }

    def encrypt_session(session) = @sessions.encrypt(JSON.generate(session.except(:identity)))

    def decrypt_session(text) = decrypt(@sessions, text) { _1.merge(identity: @identify.call(_1["claims"])).freeze }

    def login(env, state)
      login = decrypt(@logins, sent(env)[login_name(state)], &:itself)
      login if login && login["state"] == state
    end

    # Browsers send the oldest cookies first.
    def keep_login(env, login)
      oldest = sent(env).keys.grep(/\Alogin-/)[..-MAX_LOGINS]
      value = @logins.encrypt(JSON.generate(login.merge("ends_at" => Time.now.to_i + LOGIN_SECONDS)))
      [cookie(login_name(login["state"]), value, LOGIN_SECONDS), *oldest.map { expired(_1) }]
    end

    def drop_login(login) = expired(login_name(login["state"]))

    private

    def login_name(state) = "login-#{state.to_s[0, 12]}"

    # Our cookies, by their names without the prefix. A Regexp would take longer over the values than all the rest.
    def sent(env)
      env["HTTP_COOKIE"].to_s.b.split(";").each_with_object({}) do |pair, ours|
        name, _, value = pair.strip.partition("=")
        ours[name] = value if name.delete_prefix!(@prefix) && name.match?(/\A[\w-]+\z/) && !value.empty?
      end
    end

    def decrypt(encryptor, text)
      value = text && encryptor.decrypt(text) { yield JSON.parse(_1, freeze: true) }
      value if value && value["ends_at"] > Time.now.to_f
    end

    def cookie(name, value, seconds) = "#{@prefix}#{name}=#{value}; Max-Age=#{seconds}; #{@attributes}"

    def expired(name) = cookie(name, "", 0)
  end
end
