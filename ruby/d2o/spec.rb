# frozen_string_literal: true

# First, because the bundle may name a version of minitest.
H2O::Native::Gems.use_bundle([File.expand_path("Gemfile")])

require "minitest"
require "minitest/mock"
require "minitest/spec"
require "d2o/spec/helper"

# Minitest would try the program on a file of its own, which is inside a jar.
has_diff = ENV.fetch("PATH", "").split(File::PATH_SEPARATOR).any? { File.executable?(File.join(_1, "diff")) }
Minitest::Assertions.diff = ("diff -u" if has_diff)

module H2O
  # The Ruby half of `d2o spec`.
  module Spec
    # Only specs may require from here. The rest of the load path is the server's.
    HELPERS = File.expand_path("spec")

    class << self
      # Returns whether there were specs, and all passed. The block is to be called whenever user code has loaded.
      def run(paths, options, state_emptier, &after_loading)
        @state_emptier = state_emptier
        @after_loading = after_loading
        files = paths.flat_map { |path| files_at(path) || (return complain("#{path}: no such file or folder")) }
        load_files(files)
        any_specs? ? Minitest.run(options) : complain("no specs in #{paths.join(", ")}")
      ensure
        Minitest.class_variable_get(:@@after_run).reverse_each(&:call)
      end

      # Evaluates a handler's source as the server would.
      def evaluate(&)
        with_load_path_of_server { ConfigurationContext.evaluate(&) }.tap { @after_loading&.call }
      end

      # Empties H2O::Store and the cache.
      def empty_shared_state = @state_emptier.call

      private

      def with_load_path_of_server
        $LOAD_PATH.delete(HELPERS)
        yield
      ensure
        $LOAD_PATH.push(HELPERS)
      end

      def any_specs? = Minitest::Runnable.runnables.any? { _1.runnable_methods.any? }

      def files_at(path)
        return Dir.glob("**/*_spec.rb", base: path).map { File.join(path, _1) } if File.directory?(path)

        [path] if File.file?(path)
      end

      def load_files(files)
        # Keeps `require "minitest/autorun"` from running everything again, off the Fiber.
        Minitest.class_variable_set(:@@installed_at_exit, true) # rubocop:disable Style/ClassVars
        Minitest.seed = 0
        Minitest.backtrace_filter = Minitest::BacktraceFilter.new(/^uri:classloader:|\.java:\d/)
        $LOAD_PATH.push(HELPERS)
        files.each { |file| require File.expand_path(file) }
        @after_loading.call
      end

      def complain(reason)
        $stderr.puts "d2o spec: #{reason}" # rubocop:disable Style/StderrPuts
        false
      end
    end
  end
end
