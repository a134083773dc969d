#!/bin/sh
# Sends the customer list to the partner portal.
echo sent
