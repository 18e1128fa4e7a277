# frozen_string_literal: true

class OIDC
  # Starts, refreshes and ends sessions. The browser keeps them; H2O::Store has only what a cookie cannot know.
  class Sessions
    # Requests that left the browser before it got its new cookie still bring the old one.
    SHARED_REFRESH_SECONDS = 30

    # Longer than the calls of one refresh can take.
    REFRESH_WAIT_SECONDS = 30

    def initialize(provider, cookies, max_age)
      @provider = provider
      @cookies = cookies
      @max_age = max_age
    end

    # Returns the cookies to set.
    def start(env, grant)
      @cookies.keep_session(env, updated({ "id" => SecureRandom.urlsafe_base64, "ends_at" => now + @max_age }, grant))
    end

    # Returns the request's session and the cookies to set, or nil. A session that is "stale" must not be let in.
    def resume(env)
      session = @cookies.session(env)
      return if session.nil? || H2O::Store.get(logout_key(session))
      return [session, []] if now < session["refresh_at"]

      fresh = latest(session, env)
      [fresh, @cookies.keep_session(env, fresh)] if fresh
    end

    # Returns the session that has ended, if there was one, and the cookies to set. Copies of its cookie end with it.
    def finish(env)
      session = @cookies.session(env)
      H2O::Store.add(logout_key(session), true, ttl: [session["ends_at"] - now, 1].max) if session
      [session, @cookies.drop_session]
    rescue H2O::Store::Error => e
      env["rack.errors"].puts "OIDC: a logout holds for its own browser only: #{e.message}"
      [session, @cookies.drop_session]
    end

    private

    # A cookie is several refreshes behind if only fragments have used it for a while.
    def latest(session, env)
      asked_at = now
      loop do
        session = session["refresh_token"] && refresh(session, env)
        return session unless session && session["refresh_at"] < asked_at
      end
    end

    # An included fragment cannot set a cookie, so its browser will go on bringing the old one.
    def seconds_to_share(session, env)
      env["ESI_FRAGMENT"] ? [session["ends_at"] - now, 1].max : SHARED_REFRESH_SECONDS
    end

    # A provider may take the second use of a refresh token for theft, so parallel requests share one refresh.
    def refresh(session, env)
      key = "oidc refresh #{session["id"]} #{session["refresh_at"]}"
      text = H2O::Store.fetch(key, ttl: seconds_to_share(session, env), wait: REFRESH_WAIT_SECONDS) do
        @cookies.encrypt_session(refreshed(session, env))
      rescue Provider::Refused => e
        env["rack.errors"].puts "OIDC: a session was not refreshed: #{e.message}"
        nil
      end
      @cookies.decrypt_session(text)
    end

    def refreshed(session, env)
      new_token = nil
      grant = @provider.refresh(session["refresh_token"], session["claims"]) { new_token = _1 }
      updated(session.except("stale"), grant)
    rescue H2O::RemoteDocument::Unavailable => e
      raise unless new_token

      env["rack.errors"].puts "OIDC: a refresh broke off: #{e.message}"
      session.merge("refresh_token" => new_token, "refresh_at" => now, "stale" => true)
    end

    def updated(session, grant)
      session.merge({ "claims" => grant.claims, "id_token" => grant.id_token, "refresh_token" => grant.refresh_token,
                      "refresh_at" => now + grant.seconds }.compact)
    end

    def logout_key(session) = "oidc logout #{session["id"]}"

    def now = Time.now.to_f
  end
end
