grep -qx TAX=25 shop.conf
