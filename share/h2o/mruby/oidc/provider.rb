# frozen_string_literal: true

class OIDC
  # The client's side of OpenID Connect's code flow, with PKCE. A provider that does not answer raises
  # H2O::RemoteDocument::Unavailable, which gives a 503.
  class Provider
    # The provider has said no, or has said something that cannot be believed.
    class Refused < StandardError; end

    # What a login or a refresh has given. A refresh may leave out the ID token and the refresh token.
    Grant = Struct.new(:claims, :id_token, :refresh_token, :seconds)
    Discovered = Struct.new(:metadata, :verifier)

    LEEWAY = 30
    DEFAULT_SECONDS = 300

    # These describe the ID token, and not the user.
    TOKEN_CLAIMS = %w[aud azp exp iat nbf jti nonce at_hash c_hash s_hash].freeze

    def initialize(options)
      @issuer, @redirect_uri = %i[issuer redirect_uri].map { H2O::Options.url(_1, options[_1]) }
      @client_id = H2O::Options.string(:client_id, options[:client_id])
      @client_secret = options[:client_secret] && H2O::Options.string(:client_secret, options[:client_secret].to_s)
      @after_logout = options[:after_logout] && H2O::Options.url(:after_logout, options[:after_logout])
      @scope = (["openid"] | H2O::Options.strings(:scope, options[:scope]).flat_map(&:split)).join(" ")
      @parameters = options[:parameters]
      raise ArgumentError, "parameters must be a Hash, got #{@parameters.inspect}" unless @parameters.is_a?(Hash)
      @discovery = H2O::RemoteDocument.new("#{@issuer.chomp("/")}/.well-known/openid-configuration") { discover(_1) }
    end

    def authorization_url(login)
      challenge = [Digest::SHA256.digest(login["verifier"])].pack("m0").tr("+/", "-_").delete("=")
      own = { response_type: "code", client_id: @client_id, redirect_uri: @redirect_uri, scope: @scope,
              state: login["state"], nonce: login["nonce"], code_challenge: challenge, code_challenge_method: "S256" }
      with_query(metadata["authorization_endpoint"], @parameters.transform_keys(&:to_sym).merge(own))
    end

    # answer is the query with which the provider has sent the browser back.
    def redeem(answer, login)
      raise Refused, "the provider says #{answer["error"].inspect}" unless answer["code"]
      # With two providers, one could otherwise get the other's code (RFC 9207).
      named = answer.key?("iss") || metadata["authorization_response_iss_parameter_supported"]
      raise Refused, "the answer is from another issuer" if named && answer["iss"] != @issuer

      tokens = request_tokens(grant_type: "authorization_code", code: answer["code"], redirect_uri: @redirect_uri,
                              code_verifier: login["verifier"])
      claims = verify(tokens["id_token"])
      raise Refused, "the ID token is for another login" unless claims["nonce"] == login["nonce"]
      grant(tokens, claims)
    end

    # Yields a new refresh token at once, because the old one is spent even if the rest then fails.
    def refresh(refresh_token, old_claims)
      tokens = request_tokens(grant_type: "refresh_token", refresh_token:)
      yield tokens["refresh_token"]
      claims = tokens["id_token"] ? verify(tokens["id_token"]) : old_claims
      raise Refused, "the ID token is for another user" unless claims["sub"] == old_claims["sub"]
      grant(tokens, claims)
    end

    # Where to send a browser that has logged out here, if anywhere. That must work while the provider is down.
    def logout_url(id_token)
      endpoint = metadata["end_session_endpoint"] or return @after_logout
      with_query(endpoint, { client_id: @client_id, id_token_hint: id_token, post_logout_redirect_uri: @after_logout })
    rescue H2O::RemoteDocument::Unavailable
      @after_logout
    end

    private

    def metadata = @discovery.value.metadata

    def discover(text)
      found = parse(text)
      issuer = found["issuer"]
      raise ArgumentError, "its issuer is #{issuer.inspect}, not #{@issuer.inspect}" unless issuer == @issuer
      optional = found.compact.keys & %w[userinfo_endpoint end_session_endpoint]
      (%w[authorization_endpoint token_endpoint jwks_uri] + optional).each { H2O::Options.url(_1, found[_1]) }
      keys = H2O::TokenVerifier.keys_at(found["jwks_uri"])
      Discovered.new(found, H2O::TokenVerifier.new(keys, issuers: [@issuer], audiences: [@client_id], leeway: LEEWAY))
    end

    def request_tokens(form)
      headers = { "content-type" => "application/x-www-form-urlencoded" }
      methods = metadata["token_endpoint_auth_methods_supported"]
      if @client_secret && (methods.nil? || methods.include?("client_secret_basic"))
        pair = [@client_id, @client_secret].map { URI.encode_www_form_component(_1) }.join(":")
        headers["authorization"] = "Basic #{[pair].pack("m0")}"
      else
        form = form.merge(client_id: @client_id, client_secret: @client_secret).compact
      end
      ask(metadata["token_endpoint"], headers, method: "POST", body: URI.encode_www_form(form))
    end

    def verify(id_token)
      claims = @discovery.value.verifier.verify(id_token.to_s)
      raise Refused, "the ID token names no user" unless claims["sub"].is_a?(String)
      raise Refused, "the ID token is for another client" unless claims.fetch("azp", @client_id) == @client_id
      claims
    rescue H2O::TokenVerifier::Invalid => e
      raise Refused, "the ID token is not valid: #{e.message}"
    end

    def grant(tokens, claims)
      seconds = Float(tokens["expires_in"], exception: false) || DEFAULT_SECONDS
      all = claims.merge(user_info(tokens["access_token"], claims["sub"]).except("iss")).except(*TOKEN_CLAIMS)
      Grant.new(all, tokens["id_token"], tokens["refresh_token"], seconds)
    end

    # Many providers keep claims such as email out of the ID token.
    def user_info(access_token, subject)
      endpoint = metadata["userinfo_endpoint"] or return {}
      info = ask(endpoint, { "authorization" => "Bearer #{access_token}" })
      info["sub"] == subject ? info : raise(Refused, "the user info is about another user")
    end

    def ask(url, headers, **options)
      status, text = H2O::RemoteDocument.download(url, headers, **options)
      answer = parse(text)
      raise Refused, "#{url} says #{(answer["error"] || status).inspect}" if [400, 401, 403].include?(status)
      raise H2O::RemoteDocument::Unavailable, "#{url}: the status is #{status}" unless status == 200
      answer
    end

    # Empty unless the text is a JSON object, so that each member that is needed is then missed.
    def parse(text)
      Hash.try_convert(JSON.parse(text)) || {}
    rescue JSON::ParserError, EncodingError
      {}
    end

    def with_query(url, query) = "#{url}#{url.include?("?") ? "&" : "?"}#{URI.encode_www_form(query.compact)}"
  end
end
