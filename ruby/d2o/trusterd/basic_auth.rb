# frozen_string_literal: true

require "d2o/password_file"

module HTTP2
  class Server
    # Basic authentication against a file of Apache's htpasswd. It is read once, so it may be for root's eyes only.
    #
    #   auth = HTTP2::Server::BasicAuth.new(htpasswd: "users.htpasswd", realm_name: "Staff")
    #   server.set_access_checker_cb { auth.authn(server) }
    class BasicAuth
      # Some hashes take time in proportion to the password.
      MAX_PASSWORD_BYTES = 255

      def initialize(config)
        path = config[:htpasswd] or raise ArgumentError, "BasicAuth needs htpasswd: the path of a password file"
        realm = (config[:realm_name] || "Private page").to_s
        raise ArgumentError, "realm_name must be one line of text, got #{realm.inspect}" if realm.match?(/[[:cntrl:]]/)
        @challenge = %(Basic realm="#{realm.gsub(/["\\]/) { "\\#{_1}" }}")
        @hashes = H2O::Native::PasswordFile.hashes(File.binread(path))
        @hashes.each do |user, hash|
          Native.notice("#{path}: warning: #{user.inspect} has no supported hash") unless H2O::Crypt.known?(hash)
        end
      end

      # Returns whether the request has a valid password. If not, it has been given its 401.
      def authn(server)
        user, password = server.headers_in["authorization"].to_s.b[/\ABasic +(\S+)\z/i, 1]&.unpack1("m")&.split(":", 2)
        return true if password && valid?(user, password, server.client_ip.to_s)

        server.headers_out["www-authenticate"] = @challenge
        server.set_status(401)
        false
      end

      private

      # An unknown name costs as much as a known one, so that timing does not tell who has an account.
      def valid?(user, password, client)
        return false if password.bytesize > MAX_PASSWORD_BYTES
        hash = @hashes[user] || @hashes.each_value.first || ""
        H2O::Crypt.match?(password, hash, client) && @hashes.key?(user)
      end
    end
  end
end
