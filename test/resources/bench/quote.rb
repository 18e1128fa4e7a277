# frozen_string_literal: true

# A calculator: it validates a parcel, finds the cheapest way between two depots, and prices each service.
class Quote
  DEPOTS = 12
  ROADS = (0...DEPOTS).map do |from|
    [1, 3, 7].map { |step| [(from + step) % DEPOTS, 40 + (((from * 37) + (step * 53)) % 160)] }
  end.freeze
  SERVICES = { "economy" => [1.0, 350], "standard" => [1.35, 490], "express" => [2.2, 900] }.freeze
  LIMITS = { "from" => (0..40), "to" => (0..40), "grams" => (1..50_000) }.freeze

  def call(env)
    fields = env["QUERY_STRING"].split("&").map { |pair| pair.split("=", 2) }.to_h
    faults = LIMITS.map { |name, range| fault(name, fields[name], range) }.compact
    return reply(422, "faults" => faults) unless faults.empty?

    distance, stops = route(fields["from"].to_i % DEPOTS, fields["to"].to_i % DEPOTS)
    reply(200, "km" => distance, "stops" => stops, "offers" => offers(distance, fields["grams"].to_i))
  end

  def fault(name, text, range)
    return "#{name} is missing" if text.nil?
    return "#{name} must be a number" unless text =~ /\A\d{1,6}\z/

    "#{name} must be from #{range.first} to #{range.last}" unless range.include?(text.to_i)
  end

  # Dijkstra's algorithm.
  def route(from, to)
    open = { from => [0, [from]] }
    done = {}
    until done.key?(to)
      depot = open.keys.min_by { |candidate| (open[candidate][0] * DEPOTS) + candidate }
      done[depot] = open.delete(depot)
      relax(depot, open, done)
    end
    done[to]
  end

  def relax(depot, open, done)
    distance, stops = done[depot]
    ROADS[depot].each do |neighbour, length|
      next if done.key?(neighbour) || (open.key?(neighbour) && open[neighbour][0] <= distance + length)

      open[neighbour] = [distance + length, stops + [neighbour]]
    end
  end

  def offers(distance, grams)
    SERVICES.map do |name, terms|
      factor, base = terms
      cents = (base + (Math.sqrt(grams) * factor * (1 + (distance / 250.0)))).round
      days = (distance / (150 * factor)).ceil + 1
      { "service" => name, "cents" => cents, "tax" => (cents * 0.19).floor, "days" => days }
    end
  end

  def reply(status, value)
    [status, { "content-type" => "application/json" }, [JSON.generate(value)]]
  end
end

Quote.new
