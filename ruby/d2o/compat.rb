# frozen_string_literal: true

# What H2O's mruby has built in. Libraries load at their first use, which keeps the start quick.

Fixnum = Integer
OnigRegexp = Regexp
OnigMatchData = MatchData
[File, Dir, FileTest].each { _1.singleton_class.alias_method :exists?, :exist? }

module H2O
  # d2o's own workings. Scripts should rely on nothing in it.
  module Native
    # Loads a library that mruby has built in. A script sees no wait there, so no other request may run meanwhile.
    def self.load_builtin(feature) = atomically { require feature }

    # Makes a module load its library when a method or constant is first missed.
    def self.load_on_demand(target, feature)
      target.extend(Module.new do
        define_method(:method_missing) do |name, *args, **options, &block|
          Native.load_builtin(feature)
          respond_to?(name) ? public_send(name, *args, **options, &block) : super(name, *args, **options, &block)
        end

        define_method(:const_missing) do |name|
          Native.load_builtin(feature)
          known = const_defined?(name, false) || singleton_class.method_defined?(:const_missing, false)
          known ? const_get(name) : super(name)
        end
      end)
    end

    # Top-level constants that mruby has without a require.
    module BuiltinConstants
      FEATURES = {
        "socket" => %i[Socket BasicSocket IPSocket TCPSocket TCPServer UDPSocket UNIXSocket UNIXServer
                       Addrinfo SocketError],
        "rubygems" => %i[Gem]
      }.flat_map { |feature, names| names.product([feature]) }.to_h.freeze

      def const_missing(name)
        return super unless FEATURES.key?(name)

        Native.load_builtin(FEATURES[name])
        Object.const_defined?(name) ? Object.const_get(name) : super
      end
    end
    patch Module, BuiltinConstants
  end
end

# The json library fills this in.
module JSON
  def self.stringify(...) = generate(...)

  H2O::Native.load_on_demand(self, "json")
end

# The digest library fills this in.
module Digest
  autoload :HMAC, "d2o/compat/hmac"
  autoload :RMD160, "d2o/compat/rmd160"

  H2O::Native.load_on_demand(self, "digest")
end

# The json library's own methods come before this one, once it is loaded.
module Kernel
  def to_json(*args)
    H2O::Native.load_builtin("json")
    to_json(*args)
  end
end
