require "erb"

module Shop
  class Mailer < BaseMailer
    MAX_RECIPIENTS = 50

    def self.build(order)
      new(order.customer)
    end

    def deliver(subject, retries: 2)
      body = render_body
      return unless deliverable?

      Transport::Smtp.send_message(subject, body)
    end

    def sender=(address)
      @sender = address
    end

    private

    def deliverable?
      recipients.size <= MAX_RECIPIENTS
    end
  end

  class Admin::Digest
  end
end

def render_body
  ERB.new(template).result
end
