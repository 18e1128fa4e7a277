# frozen_string_literal: true

# What Trusterd's mruby has beyond H2O's, and where it behaves unlike Ruby. A program that embeds d2o gets none of it.

require "d2o/trusterd/fork"

autoload :SimpleHttp, "d2o/trusterd/simple_http"

# Password hashes.
module Crypt
  def self.crypt(password, salt) = password.crypt(salt)

  # Apache's MD5 scheme.
  module APRMD5
    def self.encrypt(password, salt) = H2O::Crypt.apr1(password, salt)
  end
end

module HTTP2
  # Changes to core classes.
  module Native
    # Configs keep a log file open for ever, and never flush it.
    module UnbufferedAppends
      def initialize(*args, **options)
        super
        mode = args[1] || options[:mode]
        self.sync = true if mode.is_a?(Integer) ? mode.anybits?(File::APPEND) : mode.to_s.start_with?("a")
      end
    end
    H2O::Native.patch File, UnbufferedAppends

    # A shared script assigns its constants at every request.
    module QuietConstants
      def warn(message, **)
        super if $VERBOSE || !message.b.match?(/warning: (already initialized constant|previous definition of) /)
      end
    end
    Warning.extend QuietConstants
  end
end

$stdout.sync = true
