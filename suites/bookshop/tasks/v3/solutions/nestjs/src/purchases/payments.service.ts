import { BadGatewayException, HttpException, HttpStatus, Injectable } from '@nestjs/common';

@Injectable()
export class PaymentsService {
  async charge(customerId: number, amountCents: number): Promise<void> {
    const answer = await fetch(`${process.env.PAYMENTS_URL}/charges`, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify({ customerId, amountCents }),
      redirect: 'error',
      signal: AbortSignal.timeout(2000),
    })
      .then((response) => (response.status === 200 ? (response.json() as Promise<{ status?: unknown } | null>) : null))
      .catch(() => null);
    if (answer?.status === 'declined') {
      throw new HttpException('The payment was declined.', HttpStatus.PAYMENT_REQUIRED);
    }
    if (answer?.status !== 'approved') {
      throw new BadGatewayException('The payment service failed.');
    }
  }
}
